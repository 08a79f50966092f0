#pragma once

#include <span>
#include <string>

#include "connectors/postgres/client/key_sql.h"
#include "sql/dialect/table.h"

namespace detoast::sql {

/// Compares a key's column, with `prefix` before it, with SQL for a text.
inline KeyPart text_key_part(const Column& column, const std::string& prefix, const std::string& text) {
  return postgres::key_part(column.described_type, prefix + column.sql, postgres::cast_to(column.described_type, text));
}

/// Many keys, for: FROM unnest(ARGUMENTS) ALIAS(NAMES), the table t WHERE CONDITION.
struct KeyMatch : postgres::KeyArrays {
  KeyMatch(std::span<const Column> columns, std::span<const Key> keys) : KeyArrays(by_column(columns.size(), keys)) {
    std::vector<KeyPart> parts;
    for (const Column& column : columns) parts.push_back(text_key_part(column, "t.", value(parts.size())));
    condition = key_equals(parts);
  }

  std::string condition;

 private:
  static std::vector<Key> by_column(std::size_t width, std::span<const Key> keys) {
    std::vector<Key> columns(width);
    for (const Key& key : keys) {
      for (std::size_t i = 0; i < width; ++i) columns[i].push_back(key[i]);
    }
    return columns;
  }
};

}  // namespace detoast::sql
