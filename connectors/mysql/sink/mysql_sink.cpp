#include "connectors/mysql/sink/mysql_sink.h"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <utility>

#include "connectors/mysql/sink/mysql_table.h"
#include "connectors/mysql/sink/mysql_values.h"
#include "processor/base/joined.h"
#include "processor/base/log.h"

namespace detoast::mysql {
namespace {

using Statements = std::vector<std::string>;

constexpr const char* progress_name = "detoast_progress";
constexpr unsigned unknown_database = 1049;
constexpr unsigned no_such_table = 1146;

Address address_of_sink(const std::string& url) {
  Address address(url);
  if (address.database.empty())
    throw Error(ErrorKind::usage, "--sink names no database", "Write it as mysql://USER@HOST:PORT/DATABASE");
  return address;
}

// The source has checked its foreign keys, and rows need not come in their order. A key of 0 is a key like any other.
std::size_t set_up(Connection& connection) {
  // Long enough for the lock's holder to be found and logged.
  const std::int64_t lock_wait_s = std::max<std::int64_t>(ServerWatch::timeout() * 2 / 3 / std::chrono::seconds(1), 2);
  return std::stoull(connection.query(fmt::format(R"(
      SET sql_mode = 'STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO,NO_ENGINE_SUBSTITUTION', foreign_key_checks = 0, unique_checks = 1,
          sql_safe_updates = 0, sql_auto_is_null = 0, completion_type = 0,
          innodb_lock_wait_timeout = {}, lock_wait_timeout = 5;
      SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED;
      SELECT @@max_allowed_packet)",
                                                  lock_wait_s))[0][0]);
}

std::string binary_literal(std::string_view bytes) { return "_binary" + quote_text(bytes); }

class MysqlSession final : public SinkDatabase {
 public:
  MysqlSession(const Address& address, const StopFlag& stop)
      : stop_(stop),
        progress_{address.database, progress_name},
        connection_(address, &stop),
        batch_(connection_, set_up(connection_)),
        ignores_case_(connection_.query("SELECT @@lower_case_table_names")[0][0] != "0") {}

  std::string quoted(std::string_view name) const override { return quote_name(name); }
  std::string table_sql(const QualifiedName& table) const override { return sql_of(table); }
  QualifiedName default_name(const QualifiedName& source) const override { return {progress_.schema, source.name}; }
  QualifiedName read_name(const TablePattern& text) override { return as_written(text, progress_.schema); }
  bool ignores_case_of_tables() const override { return ignores_case_; }

  std::vector<ProgressRow> read_progress() override {
    std::vector<ProgressRow> rows;
    if (!describe(progress_)) return rows;
    for (const std::vector<std::string>& row :
         connection_.query("SELECT pipeline, name, format, value FROM " + sql_of(progress_)))
      rows.push_back({row[0], row[1], std::stoll(row[2]), row[3]});
    return rows;
  }
  void check_progress_rights() override {
    const std::shared_ptr<const TableDescription> table = describe(progress_);
    table ? check_writable(*table)
          : check_right(progress_, "CREATE, SELECT, INSERT, UPDATE, DELETE", {progress_creation_sql()});
  }
  void take_over(const CapturePlan& plan) override;
  void remove_progress(const std::string& pipeline) override {
    connection_.query(fmt::format("DELETE FROM {} WHERE pipeline = {}", sql_of(progress_), binary_literal(pipeline)));
  }
  std::string progress_table() const override { return progress_name; }

  std::shared_ptr<const TableDescription> describe(const QualifiedName& table) override {
    std::shared_ptr<const TableDescription> found = describe_sink_table(connection_, table);
    if (!found)
      check_right(table,
                  table == progress_ ? "CREATE, SELECT, INSERT, UPDATE, DELETE" : "SELECT, INSERT, UPDATE, DELETE",
                  {"SELECT 1 FROM " + sql_of(table)});
    return found;
  }
  void check_writable(const TableDescription& table) override;
  SinkColumn column_for(const TableSchema& schema, std::size_t column) override {
    return created_column(schema, column);
  }
  Statements creation_sql(const QualifiedName& table, const TableSchema& schema) override;
  Statements addition_sql(const TableDescription& table, const TableSchema& schema, std::size_t column,
                          const std::optional<std::string>& value) override;
  Statements alteration_sql(const TableDescription& table, const SinkColumn& own, const SinkColumn& wanted) override;
  Statements renaming_sql(const QualifiedName& from, const QualifiedName& to) override {
    return {fmt::format("RENAME TABLE {} TO {}", sql_of(from), sql_of(to))};
  }
  std::string key_index_sql(const TableDescription& table, const std::vector<std::string>& key) override {
    return fmt::format("ALTER TABLE {} ADD UNIQUE ({})", sql_of(table.name), joined(key, ", ", quote_name));
  }
  Notes adopt(std::span<const Placement> tables, const CapturePlan& plan, const Notes& /*notes*/) override {
    for (const PlannedTable& table : plan.tables) {
      const QualifiedName name{table.identity.schema, table.identity.name};
      if (plan.claim.empty() || std::ranges::count(tables, name, &Placement::target) == 0) continue;
      if (connection_.query(fmt::format("SELECT IS_USED_LOCK({})", quote_text(plan.claim)))[0][0] !=
          std::to_string(plan.claim_process))
        break;
      throw Error(ErrorKind::usage,
                  fmt::format("the sink is the source's own server, so {} would be copied onto a captured table",
                              table.identity.label),
                  "Give --sink another database, or leave the sink's out with --exclude-table");
    }
    return {};
  }

  void check_session(std::span<const Placement> /*tables*/, Findings& findings) override {
    if (const std::optional<Error> problem = find_weak_commits())
      findings.warn("sink", problem->cause(), problem->fix());
  }
  std::unique_ptr<SinkTable> open(std::shared_ptr<const TableDescription> table, RowLayout layout) override {
    return std::make_unique<MysqlTable>(std::move(table), std::move(layout), connection_, batch_);
  }

  void begin() override { connection_.query("START TRANSACTION; SAVEPOINT writes"); }
  void set_savepoint() override { connection_.query("SAVEPOINT writes"); }
  void roll_back_to_savepoint() override { connection_.query("ROLLBACK TO writes"); }
  void roll_back() override { connection_.query("ROLLBACK"); }
  void alter(const std::string& sql) override {
    try {
      connection_.query(sql);
    } catch (const ServerError& error) {
      if (error.is_outage()) throw;
      throw Refusal(error.what(), Refusal::Reason::value, {},
                    error.is_access_denied() ? "Grant the user CREATE, ALTER and DROP" : "Mend that");
    }
  }
  std::optional<Refusal> finish() override { return batch_.finish(); }
  void commit(const Notes& notes, bool is_open) override;

  // The server ends a session that stays idle.
  void tend(bool /*is_last*/) override {
    const auto now = std::chrono::steady_clock::now();
    if (now - pinged_at_ < std::chrono::seconds(20)) return;
    pinged_at_ = now;
    connection_.query("DO 0");
  }

 private:
  std::string progress_creation_sql() const {
    return fmt::format(
        "CREATE TABLE IF NOT EXISTS {} (pipeline VARBINARY(400), name VARBINARY(2600), format INT NOT NULL, "
        "value LONGBLOB NOT NULL, PRIMARY KEY (pipeline, name)) ENGINE = InnoDB ROW_FORMAT = DYNAMIC",
        sql_of(progress_));
  }
  std::string definition_sql(const SinkColumn& column, const std::string& collation) const {
    return fmt::format("{} {}{}{}", quote_name(column.name), column.type_sql,
                       column.type.kind == ColumnType::Kind::text && !collation.empty() ? " COLLATE " + collation : "",
                       column.is_nullable ? "" : " NOT NULL");
  }
  void check_right(const QualifiedName& table, std::string_view rights, const Statements& statements);
  std::optional<Error> find_weak_commits();

  const StopFlag& stop_;
  const QualifiedName progress_;
  Connection connection_;
  StatementBatch batch_;
  const bool ignores_case_;
  /// As a literal.
  std::string pipeline_;
  std::chrono::steady_clock::time_point pinged_at_ = std::chrono::steady_clock::now();
};

// Preparing a statement checks the rights to it, and runs nothing.
void MysqlSession::check_right(const QualifiedName& table, std::string_view rights, const Statements& statements) {
  try {
    for (const std::string& sql : statements) connection_.query("PREPARE trial FROM " + quote_text(sql));
  } catch (const ServerError& error) {
    if (error.is_outage()) throw;
    if (!error.is_access_denied()) return;
    const std::string user = connection_.query("SELECT CURRENT_USER()")[0][0];
    const std::size_t at = user.rfind('@');
    throw Error(ErrorKind::usage,
                fmt::format("the user {} has no permission to write to {} in the sink", user, label_of(table)),
                fmt::format("Run GRANT {} ON {} TO {}@{}", rights, sql_of(table), quote_text(user.substr(0, at)),
                            quote_text(user.substr(at + 1))));
  }
}

void MysqlSession::check_writable(const TableDescription& table) {
  const MysqlDescription& found = MysqlDescription::of(table);
  const std::string name = sql_of(table.name);
  if (!found.has_transactions) {
    throw Error(ErrorKind::usage,
                fmt::format("{} in the sink is {}, which has no transactions", label_of(table.name), found.engine),
                fmt::format("Run ALTER TABLE {} ENGINE = InnoDB", name));
  }
  const auto plain = std::ranges::find(table.columns, false, &SinkColumn::is_generated);
  const std::string column = plain == table.columns.end() ? "x" : quote_name(plain->name);
  check_right(table.name, "SELECT, INSERT, UPDATE, DELETE",
              {"SELECT 1 FROM " + name, "DELETE FROM " + name, fmt::format("UPDATE {0} SET {1} = {1}", name, column),
               fmt::format("INSERT INTO {} ({}) VALUES (NULL)", name, column)});
}

std::optional<Error> MysqlSession::find_weak_commits() {
  if (connection_.query("SELECT @@innodb_flush_log_at_trx_commit IN (1, 3)")[0][0] == "1") return std::nullopt;
  return Error(ErrorKind::usage, "a crash of the sink's machine can undo commits, and the pipeline then stops at a gap",
               "Set innodb_flush_log_at_trx_commit = 1");
}

// The earlier writer may be frozen with rows locked, or dead with a commit on its way. Its lock goes with its session.
void MysqlSession::take_over(const CapturePlan& plan) {
  check_progress_rights();
  if (!describe(progress_)) connection_.query(progress_creation_sql());
  pipeline_ = binary_literal(plan.pipeline);
  if (plan.reads_topics) connection_.query("SET wait_timeout = 120");
  const std::string lock =
      fmt::format("CONCAT('detoast ', LEFT(SHA2({}, 256), 40))", quote_text(progress_.schema + ' ' + plan.pipeline));
  std::optional<Task> waiting;
  while (connection_.query(fmt::format("SELECT GET_LOCK({}, 0)", lock))[0][0] != "1") {
    const std::string holder = connection_.query(fmt::format("SELECT IS_USED_LOCK({})", lock))[0][0];
    if (plan.reads_topics) await_other_writer(waiting, stop_);
    try {
      if (!plan.reads_topics && !holder.empty()) connection_.query("KILL " + holder);
    } catch (const ServerError& error) {
      constexpr unsigned not_owner = 1095;
      if (error.is_outage()) throw;
      if (error.number() == not_owner)
        log::warn_once("waiting for another user's capture to leave the sink; give both the same user");
    }
    stop_.sleep(std::chrono::milliseconds(20));
  }
}

Statements MysqlSession::creation_sql(const QualifiedName& table, const TableSchema& schema) {
  Statements sql;
  if (table.schema != progress_.schema &&
      connection_.query("SELECT 1 FROM information_schema.SCHEMATA WHERE SCHEMA_NAME = " + quote_text(table.schema))
          .empty())
    sql.push_back("CREATE DATABASE IF NOT EXISTS " + quote_name(table.schema));
  Statements parts;
  for (std::size_t i = 0; i < schema.columns.size(); ++i)
    parts.push_back(definition_sql(created_column(schema, i), {}));
  if (!schema.key.empty())
    parts.push_back(fmt::format("{}KEY ({})", schema.is_key_deferrable ? "" : "PRIMARY ",
                                joined(schema.key_names(), ", ", quote_name)));
  sql.push_back(fmt::format("CREATE TABLE {} ({}) ENGINE = InnoDB ROW_FORMAT = DYNAMIC CHARSET = utf8mb4 COLLATE = {}",
                            sql_of(table), joined(parts, ", "), exact_collation(connection_)));
  return sql;
}

// One statement, since no transaction could hold a second. MySQL lets a TEXT have a default only as an expression.
Statements MysqlSession::addition_sql(const TableDescription& table, const TableSchema& schema, std::size_t column,
                                      const std::optional<std::string>& value) {
  const SinkColumn made = created_column(schema, column);
  std::string sql = fmt::format("ALTER TABLE {} ADD COLUMN {}", sql_of(table.name),
                                definition_sql(made, exact_collation(connection_)));
  if (!value) return {sql};
  Arena arena;
  const std::string_view stored = stored_value(made, {}, schema.columns[column].type, *schema.values, *value, arena);
  if (made.type_sql.starts_with("LONG") || made.type.kind == ColumnType::Kind::bytea) {
    append_hex(sql += " DEFAULT (UNHEX('", stored);
    return {sql + "'))"};
  }
  append_literal(sql += " DEFAULT ", made, stored);
  return {sql};
}

Statements MysqlSession::alteration_sql(const TableDescription& table, const SinkColumn& own,
                                        const SinkColumn& wanted) {
  const auto& details = MysqlDescription::of(table).details;
  const auto found = details.find(own.name);
  const bool has_collation = found != details.end() && !found->second.collation.empty();
  const std::string collation = wanted.type.name == "json" ? ""
                                : has_collation            ? found->second.collation
                                                           : exact_collation(connection_);
  return {fmt::format("ALTER TABLE {} MODIFY {}", sql_of(table.name), definition_sql(wanted, collation))};
}

void MysqlSession::commit(const Notes& notes, bool is_open) {
  constexpr std::size_t max_sql_bytes = std::size_t{256} << 10U;
  std::string sql = is_open ? "" : "START TRANSACTION;";
  for (const auto& [name, bytes] : notes) {
    if (sql.size() > max_sql_bytes) connection_.query(std::exchange(sql, {}) + "DO 0");
    sql += bytes.empty() ? fmt::format("DELETE FROM {} WHERE pipeline = {} AND name = {};", sql_of(progress_),
                                       pipeline_, binary_literal(name))
                         : fmt::format("REPLACE INTO {} VALUES ({}, {}, {}, {});", sql_of(progress_), pipeline_,
                                       binary_literal(name), progress_format, binary_literal(bytes));
  }
  connection_.query(sql + "COMMIT");
}

std::unique_ptr<SinkDatabase> open_sink_database(const Arguments& arguments, TableDialect::Access /*access*/,
                                                 const StopFlag& stop) {
  return std::make_unique<MysqlSession>(address_of_sink(arguments.text("sink")), stop);
}

std::optional<Error> explain_sink_error(const Error& error) {
  const auto* const ours = dynamic_cast<const ServerError*>(&error);
  if (ours == nullptr) return std::nullopt;
  const std::string cause = fmt::format("the sink: {}", error.cause());
  if (ours->number() == unknown_database) return Error(ErrorKind::usage, cause, "Create it with CREATE DATABASE");
  if (ours->number() == no_such_table)
    return error.reworded(ErrorKind::usage, cause, "Start again with --create-tables");
  if (ours->is_access_denied() || ours->number() == wrong_login || ours->number() == insecure_transport)
    return error.reworded(ErrorKind::usage, cause,
                          error.fix().empty() ? "Check the user, the password and the user's grants" : error.fix());
  return error.reworded(ours->is_outage() ? ErrorKind::transient : ErrorKind::failed, cause, error.fix());
}

}  // namespace

const TableDialect& table_dialect() {
  static const TableDialect dialect{open_sink_database, explain_sink_error};
  return dialect;
}

}  // namespace detoast::mysql
