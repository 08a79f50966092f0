#pragma once

#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace detoast {

struct QualifiedName {
  std::string schema, name;

  bool operator==(const QualifiedName&) const = default;
};

/// As "schema.table", or "table" in a database without schemas.
inline std::string label_of(const QualifiedName& table) {
  return table.schema.empty() ? table.name : table.schema + '.' + table.name;
}

/// A table's name as any option gives it: [SCHEMA.]TABLE, in which a * stands for any text. It has three readings:
///
///   as SQL reads it   Shop."My Orders"  is  shop, My Orders
///   without quotes                          Shop, My Orders
///   as it is typed                          Shop, "My Orders"
class TablePattern {
 public:
  explicit TablePattern(std::string_view text);

  /// Without its quotes, for messages.
  const std::string& text() const { return unquoted_; }
  bool has_wildcard() const { return typed_.find('*') != std::string::npos; }

  /// The names that it can stand for, with `home_schema` where it has no schema. The first is the one that a table gets
  /// if it is created: as SQL reads it, unless it is no valid SQL name.
  std::vector<QualifiedName> readings(std::string_view home_schema) const;
  /// The indexes of the tables that one of those readings matches. Only if there are none is a pattern with a * taken
  /// in lower case.
  std::vector<std::size_t> select(std::span<const QualifiedName> tables, std::string_view home_schema) const;
  /// For a database that a connector has written to, where a name without a schema may be in any. Returns the tables
  /// that have exactly this name: without quotes or, if there are none, as typed or, failing that, in lower case.
  std::vector<std::size_t> find(std::span<const QualifiedName> tables) const;

  /// For events, which know a table only by a label. True if it matches a dotted suffix of that: "orders" and
  /// "public.*" both name "shop.public.orders".
  bool names_label(std::string_view label) const;
  /// The same for `state forget`, where too much costs misses, and too little wrong values. So case and quotes do not
  /// count, and an empty name stands for all tables.
  bool may_name_label(std::string_view label) const;

 private:
  std::string typed_, unquoted_, folded_;
};

/// The two sides of SOURCE_TABLE=SINK_TABLE, as --map takes it.
std::pair<std::string, std::string> split_mapping(const std::string& mapping);

}  // namespace detoast
