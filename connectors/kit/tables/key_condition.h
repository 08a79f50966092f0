#pragma once

// The SQL conditions by which sinks, lookups, backfills and repairs find rows by their keys.

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace detoast {

/// One column of a key, and the value to compare it with. All three are SQL.
struct KeyPart {
  std::string column;
  std::string value;
  /// In Postgres, the quoted schema of the type's operators; empty to have the database find them.
  std::string operator_schema;
};

enum class KeyRange : std::uint8_t { above, at_most };
/// Whether the database can use an index for (a, b) > (x, y). MariaDB cannot.
enum class RowComparison : std::uint8_t { indexed, not_indexed };

std::string key_equals(std::span<const KeyPart> key);
/// Compares in the order of the key's index.
std::string key_in_range(std::span<const KeyPart> key, KeyRange range, RowComparison rows);

}  // namespace detoast
