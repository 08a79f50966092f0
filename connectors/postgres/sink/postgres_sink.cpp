#include "connectors/postgres/sink/postgres_sink.h"

#include <fmt/core.h>

#include <algorithm>

#include "connectors/postgres/capture/slot.h"
#include "connectors/postgres/client/table_search.h"
#include "connectors/postgres/sink/copied_triggers.h"
#include "connectors/postgres/sink/foreign_types.h"
#include "connectors/postgres/sink/postgres_table.h"
#include "connectors/postgres/sink/sequences.h"
#include "connectors/postgres/sink/table_sql.h"
#include "connectors/postgres/sink/trigger_digests.h"
#include "connectors/postgres/sink/writer_lock.h"
#include "processor/base/codes.h"
#include "processor/base/joined.h"
#include "processor/base/log.h"
#include "processor/model/source.h"

namespace detoast::postgres {
namespace {

constexpr std::string_view read_only = "25006";
constexpr std::size_t min_foreseen = 2;
constexpr std::string_view division_by_zero = "22012";
constexpr const char* triggers_have_changed = "the triggers, rules or foreign keys in the sink have changed";

Connection connect_to_sink(const std::string& url, TableDialect::Access access, const StopFlag& stop) {
  Connection connection(url, Connection::Mode::sql, stop);
  if (connection.is_standby())
    throw Error(ErrorKind::transient, "the sink is a standby", "Point --sink at the primary");
  connection.take_any_bytes();
  // The sink's triggers expect their own search path. The source is told that a commit is durable. A session whose
  // client has vanished must end, since it holds the lock.
  const Result row = connection.query(
      fmt::format(R"(
      RESET search_path; SET default_transaction_read_only = {}; SET xmloption = content; {}
      SELECT current_setting('synchronous_commit') = 'off')",
                  access == TableDialect::Access::read,
                  connection.is_pooled() ? "" : "SET tcp_keepalives_idle = 30; SET tcp_keepalives_interval = 10;"));
  if (row.flag(0, 0)) connection.query("SET synchronous_commit = local");
  return connection;
}

bool is_outage(const ServerError& error) { return error.kind() == ErrorKind::transient || error.is(read_only); }

class PostgresSession final : public SinkDatabase {
 public:
  PostgresSession(const std::string& url, TableDialect::Access access, const StopFlag& stop)
      : stop_(stop), connection_(connect_to_sink(url, access, stop)), pipeline_(connection_, stop) {}

  std::string quoted(std::string_view name) const override { return quote_name(name); }
  std::string table_sql(const QualifiedName& table) const override { return sql_of(table); }
  QualifiedName default_name(const QualifiedName& source) const override { return source; }
  QualifiedName read_name(const TablePattern& text) override {
    const std::vector<QualifiedName> names = text.readings(home_schema);
    const auto exists = [&](const QualifiedName& name) {
      return find_relation(connection_, name.schema, name.name).has_value();
    };
    const auto found = std::ranges::find_if(names, exists);
    if (names.empty())
      throw Error(ErrorKind::usage, "the right side of a --map has too many dots", "Write it as SCHEMA.TABLE");
    return found != names.end() ? *found : names.front();
  }

  std::vector<ProgressRow> read_progress() override { return ProgressTable::read(connection_); }
  void check_progress_rights() override { ProgressTable::check_rights(connection_); }
  void take_over(const CapturePlan& plan) override {
    lock_.emplace(connection_, progress_.emplace(connection_, plan.pipeline), plan.pipeline, !plan.reads_topics, stop_);
  }
  void remove_progress(const std::string& pipeline) override {
    connection_.query("DELETE FROM detoast.progress WHERE pipeline = $1", {pipeline});
  }
  std::string progress_table() const override { return "detoast.progress"; }

  void consult(const std::shared_ptr<SourceDefinitions>& source) override {
    source_ = std::dynamic_pointer_cast<Definitions>(source);
  }
  std::shared_ptr<const TableDescription> describe(const QualifiedName& table) override {
    check_table_name(table);
    if (auto node = foreseen_.extract({table.schema, table.name})) return node.mapped();
    return describe_sink_table(connection_, types_, table);
  }
  void foresee(std::span<const QualifiedName> tables) override {
    foreseen_.clear();
    if (tables.size() < min_foreseen) return;
    for (const auto& table : describe_sink_tables(connection_, types_, tables))
      foreseen_[{table->name.schema, table->name.name}] = table;
  }
  void check_writable(const TableDescription& table) override {
    check_sink_rights(connection_, PostgresDescription::of(table));
  }
  SinkColumn column_for(const TableSchema& schema, std::size_t column) override {
    return tables().column_for(schema.columns[column]);
  }
  bool rounds_silently() const override { return true; }
  Names creation_sql(const QualifiedName& table, const TableSchema& schema) override {
    return tables().creation(table, schema);
  }
  Names addition_sql(const TableDescription& table, const TableSchema& schema, std::size_t column,
                     const std::optional<std::string>& value) override {
    return tables().addition(table, schema.columns[column], value);
  }
  Names alteration_sql(const TableDescription& table, const SinkColumn& own, const SinkColumn& wanted) override {
    return tables().alteration(table, own, wanted);
  }
  Names renaming_sql(const QualifiedName& from, const QualifiedName& to) override {
    return tables().renaming(from, to);
  }
  std::string key_index_sql(const TableDescription& table, const Names& key) override {
    return fmt::format("CREATE UNIQUE INDEX ON {} ({})", sql_of(table.name), joined(key, ", ", quote_name));
  }
  std::vector<SchemaStep> own_steps(const TableDescription& table, const TableSchema& schema) override {
    const PostgresDescription& found = PostgresDescription::of(table);
    std::vector<SchemaStep> steps = tables().own_steps(found, schema);
    if (auto step = tables().step_to_stand_alone(found, *schema.identity, targets_)) steps.push_back(std::move(*step));
    return steps;
  }

  // One statement for all tables satisfies foreign keys between them.
  Names emptying_sql(std::span<const TableDescription* const> tables) override {
    Names steps;
    for (const TableDescription* table : tables) {
      std::string sql = "DELETE FROM " + PostgresDescription::of(*table).catalog.from_sql();
      if (tables.size() == 1) return {sql};
      emptied_.insert(PostgresDescription::of(*table).catalog.oid);
      steps.push_back(fmt::format("t{} AS ({})", steps.size(), sql));
    }
    return {fmt::format("WITH {} SELECT", joined(steps, ", "))};
  }

  Notes adopt(std::span<const Placement> tables, const CapturePlan& plan, const Notes& notes) override {
    if (!triggers_) check_apart(tables, plan);
    if (triggers_ && !connection_.query("SELECT " + triggers_->unchanged_sql()).flag(0, 0))
      throw NewPlan(triggers_have_changed);
    targets_.clear();
    for (const Placement& table : tables) targets_.push_back(table.target);
    const TableLists lists(tables);
    const CopiedTriggers copies(connection_, source_.get(), lists, notes, plan.reads_topics);
    for (const Error& problem : copies.problems) log::warn_once(problem.what());
    if (!copies.sql.empty()) {
      log::info("keeping the sink's own triggers apart from copies of the source's: " + joined(copies.sql, "; "));
      begin();
      connection_.query(joined(copies.sql, "; "));
      commit(copies.changed_notes, true);
    }
    set_up_session(copies);
    triggers_.emplace(connection_, lists);
    if (source_) sequences_.emplace(connection_, *source_, lists);
    return copies.changed_notes;
  }

  void check_session(std::span<const Placement> tables, Findings& findings) override {
    const std::string own = connection_.encoding();
    const std::string sources = source_ ? source_->ask([](Connection& source) { return source.encoding(); }) : "UTF8";
    if (own != "UTF8" && own != "SQL_ASCII" && own != sources) {
      findings.warn(
          "sink",
          fmt::format("its encoding is {} and the source's {}, so it refuses a row with a character that {} lacks", own,
                      sources, own),
          "Use a database that was created with ENCODING 'UTF8', or set such rows aside with --on-miss dead-letter");
    }
    const CopiedTriggers copies(connection_, source_.get(), TableLists(tables), {}, false);
    for (const Error& problem : copies.problems) findings.warn("sink", problem.cause(), problem.fix());
    if (copies.is_replica)
      findings.pass("sink", "copies of the source's triggers, rules and foreign keys will not act");
  }

  std::unique_ptr<SinkTable> open(std::shared_ptr<const TableDescription> table, RowLayout layout) override {
    Names key;
    for (const std::size_t column : layout.key) key.push_back(layout.columns[column].name);
    WriteEffects effects = read_write_effects(connection_, PostgresDescription::of(*table).catalog, key);
    effects.ignores_order &= is_planned_for_keys_;
    return std::make_unique<PostgresTable>(std::move(table), std::move(layout), connection_, groups_, effects);
  }

  void begin() override { open_transaction("SET CONSTRAINTS ALL DEFERRED; SAVEPOINT writes"); }
  void set_savepoint() override { connection_.query("RELEASE writes; SAVEPOINT writes"); }
  void roll_back_to_savepoint() override { connection_.query("ROLLBACK TO writes"); }
  void roll_back() override {
    connection_.query("ROLLBACK");
    created_.clear();
  }

  // Readers queue behind a change that waits for its lock. Two steps can need the same new type.
  void alter(const std::string& sql) override {
    // A new label or a new parent changes other tables too.
    if (!sql.starts_with("CREATE ")) foreseen_.clear();
    if (sql.starts_with("CREATE ") && !sql.starts_with("CREATE TABLE") && !created_.insert(sql).second) return;
    try {
      connection_.query("SET LOCAL lock_timeout = '5s'; " + sql);
    } catch (const ServerError& error) {
      if (is_outage(error)) throw;
      throw Refusal(error.what(), Refusal::Reason::value, {},
                    error.is(insufficient_privilege) ? "Let the role create or own it" : "Mend that");
    }
  }

  std::optional<Refusal> finish() override {
    const Pipeline::Outcome outcome = groups_.finish();
    if (outcome.culprit == nullptr) return std::nullopt;
    const SinkTable& table = *static_cast<const RowStatement*>(outcome.culprit)->table;
    Refusal refusal =
        outcome.error ? refusal_of(*outcome.error, table)
                      : Refusal("It did not update a row that it has", Refusal::Reason::missing_row, {},
                                "Check its triggers and rules for one that skips the update, and its identity columns");
    refusal.table = &table;
    refusal.serial = outcome.serial;
    return refusal;
  }

  // The tables that were written are locked against new triggers, so this is the moment to look for one.
  void commit(const Notes& notes, bool is_open) override {
    std::set<Oid> written = groups_.take_written();
    const bool checks = !written.empty() && triggers_;
    if (checks) written.insert(emptied_.begin(), emptied_.end());
    std::string sql = checks ? fmt::format("SELECT 1 / {}::int;", triggers_->unchanged_sql(written)) : "";
    for (const auto& [name, bytes] : notes) sql += progress_ ? progress_->sql(Note{name, bytes}) : "";
    try {
      is_open ? void(connection_.query(sql + "COMMIT")) : open_transaction(sql + "COMMIT");
    } catch (const ServerError& error) {
      if (checks && error.is(division_by_zero)) throw NewPlan(triggers_have_changed);
      if (!error.is("23") && !error.is("P0")) throw;
      throw Error(ErrorKind::failed,
                  fmt::format("a deferred constraint in the sink refuses a transaction. {}", error.what()),
                  "Nothing is lost: the next start tries again. Drop the constraint, or mend the sink's rows");
    }
  }

  void tend(bool is_last) override {
    if (sequences_) sequences_->catch_up(is_last);
  }

 private:
  TableSql tables() { return {connection_, source_.get(), built_in_types_}; }

  void open_transaction(const std::string& sql) {
    lock_ ? lock_->begin(sql) : void(connection_.query("BEGIN ISOLATION LEVEL READ COMMITTED READ WRITE;" + sql));
  }

  void check_apart(std::span<const Placement> tables, const CapturePlan& plan) {
    if (plan.claim.empty() || !sees_claim(connection_, plan.claim, plan.claim_process)) return;
    for (const PlannedTable& table : plan.tables) {
      const QualifiedName name{table.identity.schema, table.identity.name};
      if (std::ranges::count(tables, name, &Placement::target) == 0) continue;
      throw Error(ErrorKind::usage,
                  fmt::format("the sink is the source's own database, so {} would be copied onto a captured table",
                              table.identity.label),
                  "Give --sink another database, or --map another table");
    }
  }

  // A plan is made once, perhaps while its table is empty, and must still suit it when that is large. The SQL of
  // triggers and rules must keep its own plans.
  void set_up_session(const CopiedTriggers& copies) {
    if (std::exchange(is_replica_, copies.is_replica) != copies.is_replica && !copies.was_replica)
      connection_.query(fmt::format("SET session_replication_role = {}", is_replica_ ? "replica" : "origin"));
    if (std::exchange(is_planned_for_keys_, !copies.runs_other_sql) == !copies.runs_other_sql) return;
    connection_.query(
        is_planned_for_keys_
            ? "SET plan_cache_mode = force_generic_plan; SET enable_seqscan = off; SET enable_hashjoin = off; SET "
              "enable_mergejoin = off"
            : "RESET plan_cache_mode; RESET enable_seqscan; RESET enable_hashjoin; RESET enable_mergejoin");
  }

  Refusal refusal_of(const ServerError& error, const SinkTable& table) {
    if (is_outage(error)) throw ServerError(error);
    if (error.is("23505") || error.is("23P01")) return Refusal(error.what(), Refusal::Reason::duplicate);
    if (error.is("23503"))
      return Refusal(error.what(), Refusal::Reason::value, {},
                     "Drop the foreign key, or let the role set session_replication_role");
    if (!error.is("42") && !error.is("3F") && !error.is("0A") && !error.is("XX") && !error.is("58"))
      return Refusal(error.what());
    const std::string table_sql = sql_of(table.description->name);
    std::string fix = "Mend the table, so that it takes the source's rows";
    if (error.is("42703")) fix = "Add the column, or start again with --schema-changes add";
    if (error.is("42P01") || error.is("3F000")) fix = "Start again with --create-tables, which also fills it";
    if (error.is(insufficient_privilege))
      fix = fmt::format("Run GRANT SELECT, INSERT, UPDATE, DELETE ON {} TO {}", table_sql,
                        quote_name(connection_.user()));
    throw Error(error.is("42") || error.is("3F") ? ErrorKind::usage : ErrorKind::failed,
                fmt::format("{} in the sink refuses a change of {}. {}", label_of(table.description->name),
                            table.layout.source_label, error.what()),
                fix)
        .coded(codes::sink_refusal, table.layout.source_label);
  }

  const StopFlag& stop_;
  Connection connection_;
  Pipeline pipeline_;
  WriteGroups groups_{pipeline_};
  Types types_;
  std::map<std::string, std::string> built_in_types_;
  std::map<std::pair<std::string, std::string>, std::shared_ptr<const PostgresDescription>> foreseen_;
  std::optional<ProgressTable> progress_;
  std::optional<WriterLock> lock_;
  std::shared_ptr<Definitions> source_;
  std::optional<Sequences> sequences_;
  std::vector<QualifiedName> targets_;
  /// Those that the session was set up for.
  std::optional<TriggerDigests> triggers_;
  /// The tables that it has emptied together with others. Such a statement counts as a write to only one.
  std::set<Oid> emptied_;
  /// The statements by which it has created schemas and types.
  std::set<std::string> created_;
  bool is_replica_ = false;
  bool is_planned_for_keys_ = false;
};

std::unique_ptr<SinkDatabase> open_sink_database(const Arguments& arguments, TableDialect::Access access,
                                                 const StopFlag& stop) {
  return std::make_unique<PostgresSession>(arguments.text("sink"), access, stop);
}

std::optional<Error> explain_sink_error(const Error& error) {
  const auto* const ours = dynamic_cast<const ServerError*>(&error);
  if (ours == nullptr) return std::nullopt;
  return error.reworded(is_outage(*ours) ? ErrorKind::transient : ours->kind(),
                        fmt::format("the sink: {}", error.what()));
}

}  // namespace

const TableDialect& table_dialect() {
  static const TableDialect dialect{open_sink_database, explain_sink_error};
  return dialect;
}

}  // namespace detoast::postgres
