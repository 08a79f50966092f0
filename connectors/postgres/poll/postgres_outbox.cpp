#include "connectors/postgres/poll/postgres_outbox.h"

#include <fmt/core.h>

#include "connectors/postgres/capture/table_layout.h"
#include "connectors/postgres/client/lazy_connection.h"
#include "connectors/postgres/client/table_search.h"
#include "connectors/postgres/values/value_reader.h"

namespace detoast::postgres {
namespace {

class PostgresOutbox final : public OutboxDatabase {
 public:
  PostgresOutbox(const std::string& dsn, const StopFlag& stop) : sql_(dsn, Connection::Mode::sql, stop) {
    if (sql_.is_standby()) throw standby_error("where no row can be marked");
    sql_.read_any_bytes();
    // The application's triggers may rely on its search path.
    sql_.query("RESET search_path; SET default_transaction_isolation = 'read committed'");
    // A pooler keeps a session for as long as its transaction lasts. That one has no snapshot, so vacuum goes on.
    if (sql_.is_pooled())
      holder_.emplace(dsn, Connection::Mode::sql, stop).query("BEGIN ISOLATION LEVEL READ COMMITTED");
  }

  // Some hosts hide the system's id. Two that do are told apart by their addresses.
  std::string identity() override {
    const bool has_id = sql_.query("SELECT has_function_privilege('pg_control_system()', 'EXECUTE')").flag(0, 0);
    return sql_.query(has_id ? "SELECT system_identifier FROM pg_control_system()"
                             : "SELECT concat(inet_server_addr(), inet_server_port())")
               .string(0, 0) +
           sql_.database();
  }

  std::optional<PlannedTable> describe(const std::string& name) override {
    const std::optional<Oid> oid = find_named(sql_, TablePattern(name));
    const std::optional<CatalogTable> table = oid ? read_table(sql_, *oid) : std::nullopt;
    if (!table) return std::nullopt;
    PlannedTable planned;
    planned.identity = identify_table(sql_.database(), table->schema, table->name);
    planned.primary_key = table->primary_key;
    planned.values = &value_reader();
    for (const CatalogColumn& column : table->columns)
      planned.columns.push_back(
          describe_column(column.name, column.type, types_.describe(sql_, column.type, column.modifier), &column));
    return planned;
  }

  Encoding encoding() const override { return Encoding::postgres_text; }
  bool may_have_bad_bytes() const override { return sql_.has_any_bytes(); }
  std::string quoted(std::string_view name) const override { return quote_name(name); }
  std::string literal(const ColumnType& /*type*/, std::string_view bytes) const override { return quote_text(bytes); }
  std::string flag(bool value) const override { return value ? "'1'" : "'0'"; }

  bool try_lock(const std::string& name, std::chrono::seconds patience) override {
    Connection& holder = holder_ ? *holder_ : sql_;
    if (holder_ || sql_.version() >= 140000)
      holder.query(
          fmt::format("SET idle_{}session_timeout = '{}s'", holder_ ? "in_transaction_" : "", patience.count()));
    return holder
        .query(fmt::format("SELECT pg_try_advisory_{}lock(hashtextextended({}, 0))", holder_ ? "xact_" : "",
                           quote_text("detoast poll " + name)))
        .flag(0, 0);
  }
  void keep_locks() override { (holder_ ? *holder_ : sql_).query("SELECT"); }

  void select(const std::string& sql, const RowVisitor& visit) override {
    std::vector<std::optional<std::string_view>> values;
    sql_.stream(sql);
    while (const std::optional<Result> row = sql_.next_row()) {
      values.clear();
      for (int i = 0; i < row->columns(); ++i)
        values.push_back(row->is_null(0, i) ? std::nullopt : std::optional(row->text(0, i)));
      visit(values);
    }
  }

  std::uint64_t execute(const std::string& sql) override { return sql_.query(sql).changed_rows(); }

 private:
  Connection sql_;
  /// Through a pooler, it has the locks.
  std::optional<Connection> holder_;
  Types types_;
};

}  // namespace

std::unique_ptr<OutboxDatabase> open_outbox(const std::string& dsn, const StopFlag& stop) {
  return std::make_unique<PostgresOutbox>(dsn, stop);
}

}  // namespace detoast::postgres
