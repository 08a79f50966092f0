#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace detoast {

/// The values of --schema-changes. Each follows all that those before it do, and none follows `never`.
enum class SchemaChanges : std::uint8_t { stop, add, all, never };

/// A difference between a source's table and the sink's, and the statements that end it.
struct SchemaStep {
  /// What the operator can do, if it is not followed.
  std::string fix() const;

  SchemaChanges followed_from = SchemaChanges::add;
  /// Rows cannot be written without it. Otherwise it is worth a warning.
  bool blocks = false;
  /// The column whose values the sink may refuse without it; empty if it is about none.
  std::string column;
  std::string cause;
  std::vector<std::string> sql;
  /// Stands in for the statements in the fix.
  std::string advice;
  /// It is no news, and is mentioned only when a value is refused.
  bool is_hint = false;
  /// The steps for columns may need it.
  bool comes_first = false;
};

}  // namespace detoast
