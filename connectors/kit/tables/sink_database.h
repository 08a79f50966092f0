#pragma once

// What a kind of SQL database adds to the one policy of table sinks. The policy decides what is written and altered,
// and when. A dialect knows only how to say it.

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "connectors/kit/capture_plan.h"
#include "connectors/kit/findings.h"
#include "connectors/kit/tables/schema_step.h"
#include "connectors/kit/tables/sink_table.h"
#include "connectors/kit/tables/type_fit.h"
#include "processor/base/stop_flag.h"
#include "processor/base/task.h"
#include "processor/model/batch.h"

namespace detoast {

/// A row of the table in which pipelines keep their positions and notes.
struct ProgressRow {
  std::string pipeline, name;
  std::int64_t format = 0;
  std::string value;
};

inline constexpr int progress_format = 1;
/// The name of the row that has a pipeline's position.
inline constexpr const char* position_note = "position";

/// A source table's place in the sink.
struct Placement {
  TableIdentity source;
  QualifiedName target;
};

/// One session. Outages, deadlocks and lock timeouts throw ErrorKind::transient. Unless a function says otherwise, it
/// may be called only while all that was transmitted has finished.
class SinkDatabase {
 public:
  virtual ~SinkDatabase() = default;

  // Names.

  virtual std::string quoted(std::string_view name) const = 0;
  virtual std::string table_sql(const QualifiedName& table) const = 0;
  /// Where a source's table goes without --map.
  virtual QualifiedName default_name(const QualifiedName& source) const = 0;
  /// What the right side of a --map stands for. It keeps any *.
  virtual QualifiedName read_name(const TablePattern& text) = 0;
  virtual bool ignores_case_of_tables() const { return false; }

  // The position.

  /// Those of all pipelines; none if the table is missing.
  virtual std::vector<ProgressRow> read_progress() = 0;
  /// Throws unless it may use that table, or create it.
  virtual void check_progress_rights() = 0;
  /// Creates that table, and returns once no earlier writer of the pipeline can commit. The plan must outlive this.
  virtual void take_over(const CapturePlan& plan) = 0;
  virtual void remove_progress(const std::string& pipeline) = 0;
  /// For messages.
  virtual std::string progress_table() const = 0;

  // Tables. The functions that return SQL run none.

  /// Lets it ask the source for what a schema does not say.
  virtual void consult(const std::shared_ptr<SourceDefinitions>& /*source*/) {}
  /// These tables are about to be described, each before anything changes it.
  virtual void foresee(std::span<const QualifiedName> /*tables*/) {}
  /// Null if there is no such table.
  virtual std::shared_ptr<const TableDescription> describe(const QualifiedName& table) = 0;
  /// Throws ErrorKind::usage, with the fix, unless rows can be written to it in transactions.
  virtual void check_writable(const TableDescription& table) = 0;
  /// Why the table's rows may not be those that the pipeline has written; empty if it sees no reason. It says so only
  /// once. `is_known` is false for a table that is new to the pipeline.
  virtual std::string take_doubt(const QualifiedName& /*table*/, bool /*is_known*/) { return {}; }
  /// The column that it would create for a schema's.
  virtual SinkColumn column_for(const TableSchema& schema, std::size_t column) = 0;
  virtual bool holds_all(const SinkColumn& from, const SinkColumn& to) const {
    return detoast::holds_all(from.type, to.type);
  }
  /// True if it stores a value rounded, and does not refuse it, where the type loses detail.
  virtual bool rounds_silently() const { return false; }
  virtual std::vector<std::string> creation_sql(const QualifiedName& table, const TableSchema& schema) = 0;
  /// For `detoast check`: throws ErrorKind::usage if it can tell that it could not create that table.
  virtual void check_new_table(const QualifiedName& table, const TableSchema& schema);
  /// The rows that the table has get `value`, which is as a cell's bytes. Throws Refusal if they cannot.
  virtual std::vector<std::string> addition_sql(const TableDescription& table, const TableSchema& schema,
                                                std::size_t column, const std::optional<std::string>& value) = 0;
  virtual bool can_change_type(const TableDescription& /*table*/, const SinkColumn& /*own*/) const { return true; }
  /// Gives a column the type and the nullability of `wanted`.
  virtual std::vector<std::string> alteration_sql(const TableDescription& table, const SinkColumn& own,
                                                  const SinkColumn& wanted) = 0;
  virtual std::string column_renaming_sql(const TableDescription& table, const std::string& from,
                                          const std::string& to);
  virtual std::string column_drop_sql(const TableDescription& table, const std::string& column);
  virtual std::string drop_sql(const QualifiedName& table) { return "DROP TABLE " + table_sql(table); }
  virtual bool can_rename_tables() const { return true; }
  virtual std::vector<std::string> renaming_sql(const QualifiedName& from, const QualifiedName& to) = 0;
  virtual std::string key_index_sql(const TableDescription& table, const std::vector<std::string>& key) = 0;
  /// Removes all rows of the tables, and leaves readers their snapshot.
  virtual std::vector<std::string> emptying_sql(std::span<const TableDescription* const> tables);
  /// What else the table needs to take the schema's rows, such as partitions.
  virtual std::vector<SchemaStep> own_steps(const TableDescription& /*table*/, const TableSchema& /*schema*/) {
    return {};
  }
  /// Suits the session to these tables, some of which may be missing. Call it outside any transaction. Returns notes to
  /// store. Throws ErrorKind::usage if one of them is a table that the plan reads.
  virtual Notes adopt(std::span<const Placement> /*tables*/, const CapturePlan& /*plan*/, const Notes& /*notes*/) {
    return {};
  }
  /// For `detoast check`: adds what adopt() and the server's settings would mean. It changes nothing.
  virtual void check_session(std::span<const Placement> /*tables*/, Findings& /*findings*/) {}
  /// True if it cannot change a part of a row. An update then leaves out only the values that are unknown.
  virtual bool takes_whole_rows() const { return false; }
  /// Throws Refusal if the table cannot take such rows.
  virtual std::unique_ptr<SinkTable> open(std::shared_ptr<const TableDescription> table, RowLayout layout) = 0;

  // Transactions.

  /// Opens one, and sets the savepoint.
  virtual void begin() = 0;
  virtual void set_savepoint() = 0;
  virtual void roll_back_to_savepoint() = 0;
  /// Runs a statement that changes the schema. It may commit the transaction. Throws Refusal if the server refuses.
  virtual void alter(const std::string& sql) = 0;
  /// Waits for all that its tables have transmitted, and returns the first write that went wrong.
  virtual std::optional<Refusal> finish() = 0;
  /// Stores the pipeline's notes, of which an empty one is removed, and commits. `is_open` is false if begin() has not
  /// been called.
  virtual void commit(const Notes& notes, bool is_open) = 0;
  virtual void roll_back() = 0;
  /// For a sink that gathers many commits before it stores them. Returns true once it has stored all.
  virtual bool make_durable(bool /*is_urgent*/) { return true; }
  /// The session ends. Such a sink stores what was committed, if it can.
  virtual void leave() {}
  /// Called often between transactions, for work that no event brings. With `is_last`, the run ends.
  virtual void tend(bool /*is_last*/) {}
};

/// For read_name(), in a database that keeps the case of a name without quotes.
QualifiedName as_written(const TablePattern& text, std::string_view home_schema);

/// For take_over(), where the plan has no claim: shows in `waiting` that it stands by, and pauses.
void await_other_writer(std::optional<Task>& waiting, const StopFlag& stop);

/// Runs `call`, and marks an error that it throws as one about this table of the source, unless that is an outage.
template <class Call>
decltype(auto) about_table(std::string_view source_label, const Call& call) {
  try {
    return call();
  } catch (Error& error) {
    if (error.table().empty() && error.kind() != ErrorKind::transient) error.set_table(source_label);
    throw;
  }
}

/// A kind of SQL database.
struct TableDialect {
  enum class Access : std::uint8_t { read, write };

  /// To the database of --sink.
  std::unique_ptr<SinkDatabase> (*connect)(const Arguments& arguments, Access access, const StopFlag& stop);
  /// Makes an error of its client library one that names the sink. Returns nothing for any other.
  std::optional<Error> (*explain)(const Error& error);
  SchemaChanges default_schema_changes = SchemaChanges::stop;
  /// `detoast verify` may write to its tables.
  bool takes_repairs = true;

  /// Runs `call`, which uses a session.
  template <class Call>
  auto explained(const Call& call) const {
    try {
      return call();
    } catch (const Error& error) {
      if (const std::optional<Error> better = explain(error)) throw Error(*better);
      throw;
    }
  }
};

}  // namespace detoast
