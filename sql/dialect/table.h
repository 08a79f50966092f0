#pragma once

// A sink's tables, as far as markers go.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "processor/model/column_type.h"

namespace detoast::sql {

struct Relation {
  enum class Kind : std::uint8_t {
    table,
    partition,
    extensions,  ///< A table that belongs to an extension, and so is none of the user's unless it is named.
    other,       ///< A view or the like.
  };

  std::string schema;
  std::string name;
  Kind kind = Kind::table;
  /// What the dialect knows it by in its catalog.
  std::string id;
  /// The ids of the table that it is a partition of, at the top, or of those that it inherits from.
  std::vector<std::string> parents;
  /// Quoted for a statement.
  std::string sql;

  std::string label() const { return schema + '.' + name; }
};

/// Why a guard is not enough for a column.
enum class GuardLimit : std::uint8_t {
  none,
  not_json,   ///< The bare marker is no JSON, so the write fails before any trigger.
  too_short,  ///< The marker does not fit.
  refused,    ///< The type or a domain's check refuses the marker.
  checked,    ///< A CHECK constraint sees the marker in the row that an upsert proposes.
  no_marker,  ///< Debezium sends null.
};

/// How a value is written for a column.
enum class ValueForm : std::uint8_t {
  native,  ///< As the same type at the source prints it.
  text,    ///< As the string that Debezium makes of it.
  bytes,   ///< As \x and hex digits.
};

struct Column {
  /// An SQL condition that is true if the value is a marker. `prefix` goes before the column's name, such as "NEW.".
  std::string marker_test(std::string_view prefix = {}) const;
  bool can_hold_marker() const { return !test_parts.empty(); }

  std::string name;
  std::string sql;
  /// As declared.
  std::string type;
  /// What a text is cast to, to be compared with or assigned to the column.
  std::string cast;
  ValueForm form = ValueForm::native;
  /// The text of marker_test(), around the places of the column's name.
  std::vector<std::string> test_parts;
  /// Like `test_parts`, if a repair may replace only some of the markers that those match.
  std::optional<std::vector<std::string>> repairable_parts;
  GuardLimit guard_limit = GuardLimit::none;
  /// How many characters fit; zero for no limit.
  std::size_t max_length = 0;
  /// In Postgres, what its keys are compared by.
  ColumnType described_type;
};

struct Table : Relation {
  /// The primary key, or else a unique index of NOT NULL columns. Empty if there is neither.
  std::vector<Column> key;
  /// The others that can be written, in order.
  std::vector<Column> columns;
  /// What to select from to get its own rows.
  std::string from_sql;
  std::int64_t estimated_rows = 0;
};

/// By its exact name or else, since sinks often fold names, whatever its case. Null if there is none.
const Column* find_column(const Table& table, const std::string& name);

/// A row's key values as Postgres would print them.
using Key = std::vector<std::string>;

}  // namespace detoast::sql
