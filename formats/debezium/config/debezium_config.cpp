#include "formats/debezium/config/debezium_config.h"

#include <algorithm>

namespace detoast {

bool DebeziumConfig::captures(const std::string& schema, const std::string& table) const {
  return schemas.passes(schema) && tables.passes(schema + '.' + table);
}

bool DebeziumConfig::sends(const std::string& table, const std::string& column) const {
  const std::vector<std::string>& kept = transforms.kept_fields;
  return columns.passes(table + '.' + column) && std::ranges::count(transforms.hidden_fields, column) == 0 &&
         (kept.empty() || std::ranges::count(kept, column) > 0);
}

std::vector<ColumnMask> DebeziumConfig::masks_of(const std::string& table, const std::string& column) const {
  std::vector<ColumnMask> found;
  for (const MaskRule& rule : masks) {
    if (rule.columns.matches(table + '.' + column)) found.push_back(rule.mask);
  }
  return found;
}

bool DebeziumConfig::replaces_key(const std::string& table) const {
  const auto applies = [&](const KeyRule& rule) { return table.empty() || rule.tables.matches(table); };
  return transforms.replaces_key || std::ranges::any_of(keys, applies);
}

std::vector<std::string> DebeziumConfig::message_key(const std::string& table, const std::vector<std::string>& names,
                                                     const std::vector<std::string>& primary_key) const {
  if (!transforms.key_fields.empty()) return transforms.key_fields;
  std::vector<std::string> key;
  for (const std::string& name : names) {
    const auto lists = [&](const KeyRule& rule) { return rule.tables.matches(table) && rule.columns.matches(name); };
    if (std::ranges::any_of(keys, lists)) key.push_back(name);
  }
  return key.empty() ? primary_key : key;
}

std::string DebeziumConfig::own_topic(const std::string& table) const {
  const std::size_t dot = table.find('.');
  return topic_name(topic_prefix + topic_delimiter + table.substr(0, dot) + topic_delimiter + table.substr(dot + 1));
}

std::string DebeziumConfig::topic(const std::string& table) const {
  std::string name = own_topic(table);
  for (const Transforms::Router& router : transforms.routers) {
    if (router.only && router.only->matches(name) == router.is_negated) continue;
    name = router.regex.replace(name, router.replacement).value_or(name);
  }
  return name;
}

std::string DebeziumConfig::table_of(std::string_view own_topic) const {
  const std::string start = topic_prefix + '.';
  if (topic_delimiter != "." || !own_topic.starts_with(start)) return {};
  own_topic.remove_prefix(start.size());
  return std::string(std::ranges::count(own_topic, '.') == 1 ? own_topic : "");
}

bool DebeziumConfig::merges_tables_into(std::string_view topic) const {
  return std::ranges::any_of(transforms.routers, [&](const Transforms::Router& router) {
    return router.merges && router.replacement == topic;
  });
}

std::string connector_type_of(std::string_view class_name) {
  const auto is = [&](const std::string& package, const std::string& name) {
    return class_name == name || class_name == "io.debezium.connector." + package + '.' + name;
  };
  if (is("postgresql", "PostgresConnector")) return "postgresql";
  return is("mysql", "MySqlConnector") || is("mariadb", "MariaDbConnector") ? "mysql" : "";
}

std::string topic_name(std::string_view text) {
  std::string topic;
  for (const char c : text) {
    const bool is_allowed =
        (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '.' || c == '-';
    const bool continues_character = (static_cast<unsigned char>(c) & 0xC0U) == 0x80;
    if (!continues_character) topic += is_allowed ? c : '_';
  }
  return topic;
}

}  // namespace detoast
