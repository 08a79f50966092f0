#include "connectors/mysql/check/source_checks.h"

#include <fmt/core.h>

#include <algorithm>

#include "connectors/mysql/binlog/log_stream.h"
#include "connectors/mysql/capture/table_names.h"
#include "connectors/mysql/debezium/message_key.h"
#include "processor/base/joined.h"

namespace detoast::mysql {
namespace {

using Level = Finding::Level;

class CheckedTables final : public CheckedSource {
 public:
  CheckedTables(std::vector<FoundTable> tables, CapturePlan plan, const DebeziumConfig* connector)
      : tables_(std::move(tables)), plan_(std::move(plan)), connector_(connector) {}

  const CapturePlan& plan() const override { return plan_; }

  bool check_message_key(const std::string& subject, const std::string& table, std::string_view key_columns,
                         bool is_declared, Findings& findings) const override {
    bool is_found = false;
    for (const auto& [identity, definition] : tables_) {
      const std::string& label = identity.label;
      if (!('.' + table).ends_with('.' + label) && !(connector_ != nullptr && connector_->topic(label) == table))
        continue;
      const KeyVerdict verdict = judge_key(definition, label, key_column_names(key_columns), is_declared);
      if (verdict.trust == KeyTrust::unreliable) findings.fail(subject, verdict.problem, verdict.fix);
      is_found = true;
    }
    return is_found;
  }

 private:
  std::vector<FoundTable> tables_;
  CapturePlan plan_;
  const DebeziumConfig* connector_;
};

void check_settings(const Server& server, Findings& findings) {
  const auto expect = [&](bool is_good, const char* good, const std::string& problem, const char* fix) {
    is_good ? findings.pass("source", good) : findings.warn("source", problem, fix);
  };
  expect(server.setting("binlog_row_metadata") == "FULL", "the binlog names the columns of its rows",
         "the binlog does not name its columns, so capture stops if it is behind when a table is altered",
         "Set binlog_row_metadata=FULL");
  expect(server.has_gtids, "the binlog has GTIDs, so capture can follow a failover",
         "the binlog has no GTIDs, so a failover is a gap", "Set gtid_mode=ON and enforce_gtid_consistency=ON");
  expect(server.setting("sync_binlog") == "1", "each commit is on disk in the binlog before it is sent",
         "a crash of the source's machine can lose changes that capture has sent, which is a gap", "Set sync_binlog=1");
  if (server.setting("read_only") == "ON" && server.setting("log_slave_updates") != "ON" &&
      server.setting("log_replica_updates") != "ON")
    findings.fail("source", "it is a replica whose binlog lacks the changes that it replicates",
                  "Start it with log_slave_updates=ON");
  const std::uint64_t kept_s = std::strtoull(server.setting("binlog_expire_logs_seconds").c_str(), nullptr, 10);
  constexpr std::uint64_t hour_s = 3600;
  if (kept_s >= 24 * hour_s) findings.pass("source", fmt::format("the binlog is kept for {} hours", kept_s / hour_s));
  if (kept_s > 0 && kept_s < 24 * hour_s)
    findings.warn("source", fmt::format("the binlog is kept for {} seconds, and a longer outage is a gap", kept_s),
                  "Raise binlog_expire_logs_seconds");
}

void check_table(const FoundTable& table, const Server& server, Findings& findings) {
  const auto& [identity, definition] = table;
  if (definition.key.empty()) {
    findings.warn(identity.label,
                  "it has no key, so its rows cannot be read in chunks, and a table sink finds them slowly",
                  fmt::format("Run ALTER TABLE {} ADD PRIMARY KEY (...)", sql_of({identity.schema, identity.name})));
  } else {
    std::vector<std::string> stored;
    for (const ColumnDefinition& column : definition.columns) {
      if (definition.is_stored(column, server.image)) stored.push_back(column.name);
    }
    findings.pass(identity.label,
                  fmt::format("its key is ({}), and the binlog can withhold {}", joined(definition.key, ", "),
                              stored.empty() ? "nothing" : joined(stored, ", ")));
  }
  for (const Caveat& caveat : caveats_of(table, server)) findings.warn(identity.label, caveat.problem, caveat.fix);
}

std::vector<FoundTable> check_tables(Connection& sql, const Server& server, const CaptureOptions& capture,
                                     const DebeziumConfig* connector, Findings& findings) {
  const std::vector<QualifiedName> all = list_tables(sql);
  findings.attempt("source", {}, [&] { check_patterns(all, capture); });
  std::vector<FoundTable> tables;
  for (const QualifiedName& name : all) {
    if (!is_chosen(name, capture) || (connector != nullptr && !connector->captures(name.schema, name.name))) continue;
    const auto check = [&] {
      if (std::optional<FoundTable> table = find_fit_table(sql, server, name))
        check_table(tables.emplace_back(std::move(*table)), server, findings);
    };
    findings.attempt(label_of(name), {}, check, is_named(name, capture) ? Level::fail : Level::warn);
  }
  return tables;
}

}  // namespace

std::unique_ptr<CheckedSource> check_source(const Arguments& arguments, const DecoderOptions& options,
                                            const CaptureSettings& settings, const StopFlag& stop, Findings& findings) {
  const CaptureOptions capture(arguments, settings);
  std::optional<Connection> sql;
  std::optional<Server> server;
  const bool is_reached = findings.attempt("source", {}, [&] {
    server.emplace(capture.address, sql.emplace(Server::connect_to(capture.address, stop)), stop);
    sql->query("SET lock_wait_timeout = 2");
    findings.pass("source", fmt::format("{} {} lets {} in", server->is_mariadb ? "MariaDB" : "MySQL",
                                        server->setting("version"), sql->query("SELECT CURRENT_USER()")[0][0]));
  });
  if (!is_reached) return nullptr;

  const bool has_log = findings.attempt(
      "source",
      fmt::format("the binlog has rows, with binlog_row_image={}", server.value().setting("binlog_row_image")),
      [&] { server->check_log(sql.value()); });
  const bool is_for_topics = arguments.has("brokers") || arguments.has("topic") ||
                             (arguments.has("connector") && !settings.events.follows_connector);
  if (is_for_topics)
    findings.attempt("source", "Debezium can read all changes", [&] { check_fit_for_debezium(*server); });
  if (has_log && !is_for_topics) {
    findings.attempt("source", "the user may read the binlog",
                     [&] { LogStream(server->open_log(server->log_end(*sql))).next({}); });
    check_settings(*server, findings);
  }
  std::vector<FoundTable> tables;
  findings.attempt("source", {},
                   [&] { tables = check_tables(*sql, *server, capture, options.connector.get(), findings); });
  CapturePlan plan = plan_of(tables, *server, capture);
  return std::make_unique<CheckedTables>(std::move(tables), std::move(plan), options.connector.get());
}

}  // namespace detoast::mysql
