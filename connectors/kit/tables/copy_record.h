#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "processor/model/table_pattern.h"
#include "processor/model/table_schema.h"

namespace detoast {

/// A column of the source, as the sink last knew it.
struct KnownColumn {
  bool operator==(const KnownColumn&) const = default;

  std::string name;
  /// A rename keeps it. Zero if it is not known.
  int number = 0;
  /// Tells types apart.
  std::string type;
  bool is_nullable = true;
  bool is_masked = false;
};

/// The columns that a table's events had for a while.
using Shape = std::vector<KnownColumn>;

const KnownColumn* find_named(const Shape& shape, std::string_view name);
/// Null for the number zero.
const KnownColumn* find_numbered(const Shape& shape, int number);
bool has_names_of(const Shape& shape, const TableSchema& schema);
bool has_names_and_types_of(const Shape& shape, const TableSchema& schema);

/// The shape of a schema, with each column under the number that it had in `before`, which may be empty.
Shape shape_after(const Shape& before, const TableSchema& schema);

/// What tells a column that is new to the events from one that is new in the source and the sink.
struct UnsentColumns {
  /// The highest number of a column that the table had and its events did not, such as a generated one.
  int highest_number = 0;
  /// Those that have left the events, and whose old values the sink may still have.
  std::vector<std::string> former_names;
};

/// The sink's note of a source table that it copies. docs/state-format.md has its bytes.
struct CopyRecord {
  /// The source table's id follows.
  static constexpr std::string_view note_prefix = "copy ";

  static CopyRecord parse(std::string_view bytes);
  std::string serialize() const;

  /// The shape that the sink's table is sure to have been brought to; empty if there is none.
  const Shape& followed_shape() const;

  QualifiedName source;
  QualifiedName target;
  /// As TableToday's.
  std::uint32_t table_number = 0;
  /// The last is the present one. Events up to `moment` may have one of the others.
  std::vector<Shape> shapes;
  std::uint64_t moment = 0;
  UnsentColumns unsent;
  /// False while the sink's table is being changed to the last shape.
  bool is_followed = true;
  /// The table was not captured for a while.
  bool has_missed_changes = false;
};

}  // namespace detoast
