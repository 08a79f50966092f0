#include "connectors/postgres/lookup/message_key.h"

#include <fmt/core.h>

#include <algorithm>

#include "processor/base/joined.h"
#include "processor/model/column_rules.h"

namespace detoast::postgres {

Names message_key(const CatalogTable& table, const DebeziumConfig& connector) {
  return connector.message_key(table.label(), table.column_names(), table.primary_key);
}

KeyVerdict judge_key(const CatalogTable& table, const Names& key, bool is_declared) {
  // A router or another transform may have added fields.
  Names columns;
  std::ranges::copy_if(key, std::back_inserter(columns),
                       [&](const auto& name) { return table.column(name) != nullptr; });
  const Names row_key = table.row_key();
  const auto is_in_key = [&](const std::string& name) { return std::ranges::count(columns, name) > 0; };
  if (columns.empty() || (columns.size() < key.size() && !std::ranges::all_of(row_key, is_plain_field_name))) return {};
  if (std::ranges::is_permutation(columns, row_key) || std::ranges::is_permutation(columns, table.identity_key))
    return {KeyTrust::verified};
  if (table.has_full_identity() && !row_key.empty() && std::ranges::all_of(row_key, is_in_key)) return {};

  std::string listed;
  for (const std::string& name : row_key) append_listed_name(listed, name);
  return {
      KeyTrust::unreliable,
      fmt::format("{} ({}) is not the replica identity of {}, so it may be shared by rows or pass from one to another",
                  is_declared ? "its --key" : "its message key", joined(columns, ", "), table.label()),
      row_key.empty() ? "Give the table a primary key"
                      : fmt::format("If no update changes a row's message key, give --key {}:{}. Otherwise make the "
                                    "replica identity the message key",
                                    table.label(), listed)};
}

}  // namespace detoast::postgres
