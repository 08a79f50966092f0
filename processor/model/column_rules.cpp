#include "processor/model/column_rules.h"

#include <fmt/core.h>

#include <algorithm>

#include "detoast/error.h"

namespace detoast {
namespace {

std::size_t find_unquoted(std::string_view text, char wanted) {
  bool quoted = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '"') quoted = !quoted;
    if (text[i] == wanted && !quoted) return i;
  }
  return std::string_view::npos;
}

std::vector<std::string_view> split_at_commas(std::string_view list) {
  std::vector<std::string_view> parts;
  for (;;) {
    const std::size_t comma = find_unquoted(list, ',');
    parts.push_back(list.substr(0, comma));
    if (comma == std::string_view::npos) return parts;
    list.remove_prefix(comma + 1);
  }
}

TablePattern without_prefix(const TablePattern& table) {
  std::string_view name = table.text();
  while (std::ranges::count(name, '.') > 1) name.remove_prefix(name.find('.') + 1);
  return TablePattern(name);
}

void add_new(ColumnRules::Columns& columns, const ColumnRules::Columns& more) {
  for (const NamePattern& column : more) {
    if (std::ranges::find(columns, column) == columns.end()) columns.push_back(column);
  }
}

}  // namespace

ColumnRules::ColumnRules(std::string_view option, const std::vector<std::string>& values) : option_(option) {
  for (const std::string_view value : values) {
    const std::size_t colon = find_unquoted(value, ':');
    Rule& rule = rules_.emplace_back();
    if (colon != std::string_view::npos) rule.table.emplace(value.substr(0, colon));
    for (const std::string_view column : split_at_commas(rule.table ? value.substr(colon + 1) : value))
      rule.columns.emplace_back(column);
    const auto is_empty = [](const auto& name) { return name.text().empty(); };
    if ((rule.table && is_empty(*rule.table)) || std::ranges::any_of(rule.columns, is_empty)) {
      throw Error(ErrorKind::usage, fmt::format("{} \"{}\" has an empty name", option, value),
                  "Write it as COL,COL or TABLE:COL,COL");
    }
  }
}

bool ColumnRules::Rule::names(TableLabels labels) const {
  return table && (table->names_label(labels.label) || (!labels.other.empty() && table->names_label(labels.other)));
}

ColumnRules::Columns ColumnRules::naming(TableLabels table) const {
  Columns columns;
  for (const Rule& rule : rules_) {
    if (rule.names(table)) add_new(columns, rule.columns);
  }
  return columns;
}

ColumnRules::Columns ColumnRules::general() const {
  Columns columns;
  for (const Rule& rule : rules_) {
    if (!rule.table) add_new(columns, rule.columns);
  }
  return columns;
}

ColumnRules::Columns ColumnRules::all(TableLabels table) const {
  Columns columns = general();
  add_new(columns, naming(table));
  return columns;
}

ColumnRules::Columns ColumnRules::named_columns() const {
  Columns columns;
  for (const Rule& rule : rules_) add_new(columns, rule.columns);
  return columns;
}

std::vector<std::string> ColumnRules::unmatched(const std::vector<KnownTable>& tables, std::string_view where) const {
  std::vector<std::string> messages;
  for (const Rule& rule : rules_) {
    bool has_table = !rule.table;
    std::vector<std::string_view> names;
    for (const KnownTable& table : tables) {
      if (rule.table && !rule.names({table.label, table.other_label}) &&
          !(table.lacks_prefix && without_prefix(*rule.table).names_label(table.label))) {
        continue;
      }
      has_table = true;
      names.insert(names.end(), table.columns.begin(), table.columns.end());
    }
    if (!has_table) {
      messages.push_back(
          fmt::format("{} names the table {}, which matches none {}", option_, rule.table->text(), where));
      continue;
    }
    for (const NamePattern& column : rule.columns) {
      if (!column.select(names).empty()) continue;
      messages.push_back(fmt::format("{} names {}, which matches no column of {} {}", option_, column.text(),
                                     rule.table ? rule.table->text() : "any table", where));
    }
  }
  return messages;
}

std::vector<bool> select_columns(const ColumnRules::Columns& patterns, const std::vector<std::string_view>& names) {
  std::vector<bool> selected(names.size());
  for (const NamePattern& pattern : patterns) {
    for (const std::size_t index : pattern.select(names)) selected[index] = true;
  }
  return selected;
}

void append_listed_name(std::string& list, std::string_view name) {
  if (!list.empty()) list += ',';
  if (name.find_first_of(",\"") == std::string_view::npos && !name.starts_with(' ') && !name.ends_with(' ')) {
    list += name;
    return;
  }
  list += '"';
  for (const char c : name) list.append(c == '"' ? 2 : 1, c);
  list += '"';
}

std::vector<std::string> split_names(std::string_view list) {
  std::vector<std::string> names;
  for (const std::string_view part : split_at_commas(list)) names.push_back(unquoted(part));
  return names;
}

}  // namespace detoast
