#include "connectors/mysql/poll/mysql_outbox.h"

#include <fmt/core.h>

#include "connectors/mysql/client/connection.h"
#include "connectors/mysql/poll/polled_values.h"
#include "processor/model/table_pattern.h"

namespace detoast::mysql {
namespace {

class MysqlOutbox final : public OutboxDatabase {
 public:
  MysqlOutbox(const Address& address, const StopFlag& stop) : home_(address.database), connection_(address, &stop) {
    // A stricter level would lock the gaps that the application inserts into.
    const bool is_read_only =
        connection_.query(
            "SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED; SET sql_safe_updates = 0; SELECT @@read_only + 0")
            [0][0] != "0";
    if (is_read_only)
      throw Error(ErrorKind::transient, "the source is read-only, so no row can be marked",
                  "If this lasts, give --source the primary");
  }

  std::string identity() override {
    return query(connection_.is_mariadb() ? "SELECT concat(@@server_id, @@hostname, @@port)"
                                          : "SELECT @@server_uuid")[0][0];
  }

  std::optional<PlannedTable> describe(const std::string& name) override {
    for (const auto& [schema, table] : TablePattern(name).readings(home_)) {
      const std::string where =
          fmt::format("TABLE_SCHEMA = {} AND TABLE_NAME = {}", quote_text(schema), quote_text(table));
      PlannedTable planned{.identity = identify_table(schema, schema, table), .values = &polled_mapping().values()};
      for (const auto& row :
           query(fmt::format("SELECT COLUMN_NAME, DATA_TYPE, COLUMN_TYPE, IS_NULLABLE, nullif(COLUMN_DEFAULT, 'NULL') "
                             "FROM information_schema.COLUMNS WHERE {} ORDER BY ORDINAL_POSITION",
                             where))) {
        planned.columns.push_back({.name = row[0],
                                   .type = polled_type(row[1], row[2]),
                                   .is_nullable = row[3] == "YES",
                                   .default_sql = row[4]});
      }
      for (const auto& row : query(
               fmt::format("SELECT COLUMN_NAME FROM information_schema.STATISTICS WHERE {} AND INDEX_NAME = 'PRIMARY' "
                           "ORDER BY SEQ_IN_INDEX",
                           where))) {
        planned.primary_key.push_back(row[0]);
      }
      if (!planned.columns.empty()) return planned;
    }
    return std::nullopt;
  }

  Encoding encoding() const override { return Encoding::opaque; }
  std::string quoted(std::string_view name) const override { return quote_name(name); }
  // A text would be compared with a number as a double, which is too short for a bigint.
  std::string literal(const ColumnType& type, std::string_view bytes) const override {
    if (type.kind == ColumnType::Kind::integer || type.name == "decimal") return std::string(bytes);
    return (type.kind == ColumnType::Kind::bytea ? "_binary" : "") + quote_text(bytes);
  }
  std::string flag(bool value) const override { return value ? "1" : "0"; }

  // A lock's name has at most 64 characters.
  bool try_lock(const std::string& name, std::chrono::seconds patience) override {
    return query(fmt::format(
               "SET wait_timeout = {}; SELECT GET_LOCK(concat('detoast poll ', left(sha2({}, 256), 40)), 0)",
               patience.count(), quote_text(name)))[0][0] == "1";
  }
  void keep_locks() override { query("DO 0"); }

  void select(const std::string& sql, const RowVisitor& visit) override {
    on_source([&] { connection_.stream(sql, visit); });
  }
  std::uint64_t execute(const std::string& sql) override {
    return on_source([&] {
      connection_.send(sql);
      return connection_.take_count();
    });
  }

 private:
  Connection::Rows query(const std::string& sql) {
    return on_source([&] { return connection_.query(sql); });
  }

  std::string home_;
  Connection connection_;
};

}  // namespace

std::unique_ptr<OutboxDatabase> open_outbox(const std::string& url, const StopFlag& stop) {
  return on_source([&] { return std::make_unique<MysqlOutbox>(Address(url), stop); });
}

}  // namespace detoast::mysql
