// Which of a source's tables the records of a Debezium topic are from, and by which keys.
#pragma once

#include <algorithm>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "formats/debezium/config/debezium_config.h"
#include "processor/base/bytes.h"
#include "processor/model/column_rules.h"
#include "processor/model/topic_facts.h"

namespace detoast {

struct TopicSourceTable {
  std::string label() const { return schema + '.' + name; }

  std::string schema, name;
};

struct KeyVerdict {
  KeyTrust trust = KeyTrust::assumed;
  /// For an unreliable key.
  std::string problem, fix;
};

/// True if Debezium's field for the column has its very name under every setting.
inline bool is_plain_field_name(std::string_view name) {
  const auto is_plain = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  return std::ranges::all_of(name, is_plain) && name.find_first_of("0123456789") != 0;
}

/// Those of an event's `key_columns`.
inline std::vector<std::string> key_column_names(std::string_view key_columns) {
  std::vector<std::string> names;
  for (ByteReader reader(key_columns, "a key's columns"); !reader.empty();) names.emplace_back(reader.text());
  return names;
}

/// A table under every name that an option may give it. The connector may be null.
inline KnownTable as_known_table(const std::string& label, std::vector<std::string> columns,
                                 const DebeziumConfig* connector) {
  if (connector == nullptr) return {label, {}, std::move(columns), true};
  return {connector->topic_prefix + '.' + label, connector->topic(label), std::move(columns)};
}

/// `is_routed` says that the topic is the one after the connector's routers. `known` has what the records say of their
/// table, if anything.
inline std::vector<TopicSourceTable> tables_on_topic(std::vector<TopicSourceTable> tables,
                                                     const DebeziumConfig* connector, std::string_view topic,
                                                     bool is_routed, const TopicSourceTable& known) {
  std::erase_if(tables, [&](const TopicSourceTable& table) {
    return (!known.name.empty() && table.name != known.name) || (!known.schema.empty() && table.schema != known.schema);
  });
  const auto is_on_it = [&](const TopicSourceTable& table) {
    if (connector == nullptr) return std::string(".").append(topic).ends_with(topic_name('.' + table.label()));
    return connector->captures(table.schema, table.name) &&
           topic == (is_routed ? connector->topic(table.label()) : connector->own_topic(table.label()));
  };
  // A topic that was renamed in an unknown way says nothing, but the only table of its name needs no more.
  if (known.name.empty() || tables.size() != 1) std::erase_if(tables, std::not_fn(is_on_it));
  return tables;
}

}  // namespace detoast
