#pragma once

// The layout of the store's keys. docs/state-format.md describes it; changing it changes the format version.

#include <cstdint>
#include <string>
#include <string_view>

#include "processor/base/bytes.h"

namespace detoast {

/// What follows the scope in a key.
enum class KeyKind : char {
  position = 'p',
  note = 'n',
  table = 't',
  row = 'r',
  handoff = 'h',
  expiry = 'x',
  snapshot_view = 'v',
  key_encodings = 'k',
};

/// Numbers a table's rows within a scope. Forgetting a table gives it a new one, and none is used twice.
enum class RowSpace : std::uint64_t {};
/// Numbers a column's values within a table. A column whose values stop being true gets a new one.
enum class ColumnId : std::uint32_t {};

/// Starts every key of the scope, on both key spaces, and no other.
inline std::string scope_prefix(std::string_view scope) {
  std::string prefix;
  put_text(prefix, scope);
  return prefix;
}

inline std::string make_key(KeyKind kind, std::string_view scope, std::string_view rest = {}) {
  std::string key = scope_prefix(scope);
  key += static_cast<char>(kind);
  return key.append(rest);
}

/// Splits what make_key() joined.
struct KeyParts {
  explicit KeyParts(std::string_view key) {
    ByteReader reader(key, "a key in the state");
    scope = reader.text();
    local = reader.rest();
    kind = static_cast<KeyKind>(reader.u8());
    rest = reader.rest();
  }

  std::string_view scope;
  /// The key without its scope.
  std::string_view local;
  KeyKind kind;
  std::string_view rest;
};

inline std::string row_prefix(std::string_view scope, RowSpace space) {
  std::string key = make_key(KeyKind::row, scope);
  put_varint(key, static_cast<std::uint64_t>(space));
  return key;
}

/// The key, on KeySpace::values, of a long value of the row or hand-off with the key `owner`.
inline std::string value_key(std::string_view owner, ColumnId column) {
  std::string key(owner);
  const auto id = static_cast<std::uint32_t>(column);
  for (int shift = 24; shift >= 0; shift -= 8) key.push_back(static_cast<char>(id >> shift));
  return key;
}

/// That of a piece of such a value.
inline std::string piece_key(std::string_view value_key, std::size_t piece) {
  std::string key(value_key);
  put_u64(key, piece);
  return key;
}

}  // namespace detoast
