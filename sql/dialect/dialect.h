#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "connectors/kit/tables/key_condition.h"
#include "formats/debezium/markers.h"
#include "processor/base/stop_flag.h"
#include "sql/dialect/guard_name.h"
#include "sql/dialect/table.h"

namespace detoast::sql {

using Rows = std::vector<std::vector<std::string>>;
using Statements = std::vector<std::string>;

/// One trigger, with whatever it needs.
struct Guard {
  GuardName name;
  std::vector<std::string> columns;
  /// Equal for guards of a table that do the same.
  std::string definition;
  bool is_enabled = true;
  /// They replace a guard of the same name. Empty for a guard that was read from the catalog.
  Statements create;
  Statements drop;
};

/// What is to be done to one table.
struct GuardChange {
  Relation table;
  /// The columns that the new guards read and write.
  std::vector<Column> columns;
  std::vector<Guard> added;
  std::vector<Guard> dropped;
};

/// A value for a cell, in its column's ValueForm.
struct Replacement {
  Key key;
  std::optional<std::string> value;
};

/// A connection to a sink database, and all that depends on its kind. Errors name their fix.
class Dialect {
 public:
  virtual ~Dialect() = default;

  /// All but the system's, by schema and name.
  virtual std::vector<Relation> relations() = 0;
  /// The schema of a table that is named without one, and whether "all tables" means only that schema's.
  virtual std::pair<std::string, bool> home_schema() const = 0;
  virtual Table describe(const Relation& relation, const Markers& markers) = 0;

  /// The guards that these columns should have.
  virtual std::vector<Guard> design_guards(const Table& table, std::span<const Column> columns,
                                           const Markers& markers) = 0;
  virtual std::vector<Guard> installed_guards(const Relation& table) = 0;
  /// Makes all of the changes or none, and clears away what dropped tables and columns have left of their guards.
  virtual void apply(std::span<const GuardChange> changes) = 0;
  /// The statements as the database's own client reads them.
  virtual std::string script(const Statements& statements) const = 0;
  /// What no guard in this kind of database protects from, besides what holds for all.
  virtual std::vector<std::string> own_limits() const { return {}; }

  /// Runs a query on the table, in a transaction of its own.
  virtual Rows select(const Table& table, const std::string& sql) = 0;
  /// An expression for a key column's value as Key has it.
  virtual std::string key_text(const Column& column) const = 0;
  /// A condition that the row's key is in this range from `key`, in the order of its index.
  virtual std::string key_bound(const Table& table, const Key& key, KeyRange range) const = 0;
  /// Sets those of the cells that still hold a marker, in one transaction. Returns false, having set none, if the sink
  /// refuses a value. So that it cannot deadlock with a writer, it also does if there are several and a row is locked.
  virtual bool replace_markers(const Table& table, const Column& column, std::span<const Replacement> cells) = 0;
};

struct DialectOptions {
  /// No statement waits longer for a lock.
  std::chrono::milliseconds lock_timeout;
  const StopFlag& stop;
};

}  // namespace detoast::sql
