#include "processor/column_rules.h"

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

std::string unquote(std::string_view text) {
  while (text.starts_with(' ')) text.remove_prefix(1);
  while (text.ends_with(' ')) text.remove_suffix(1);
  std::string name;
  bool quoted = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] != '"') {
      name += text[i];
    } else if (quoted && text.substr(i + 1).starts_with('"')) {
      name += text[++i];
    } else {
      quoted = !quoted;
    }
  }
  return name;
}

}  // namespace

bool names_table(std::string_view name, std::string_view label) {
  const auto matches = [&](std::string_view plain) {
    return label.ends_with(plain) && (label.size() == plain.size() || label[label.size() - plain.size() - 1] == '.');
  };
  return matches(name) || matches(unquote(name));
}

bool fits_pattern(std::string_view pattern, std::string_view text) {
  std::size_t star = pattern.find('*');
  if (star == std::string_view::npos) return pattern == text;
  if (!text.starts_with(pattern.substr(0, star))) return false;
  text.remove_prefix(star);
  for (pattern.remove_prefix(star + 1); (star = pattern.find('*')) != std::string_view::npos;
       pattern.remove_prefix(star + 1)) {
    const std::size_t found = text.find(pattern.substr(0, star));
    if (found == std::string_view::npos) return false;
    text.remove_prefix(found + star);
  }
  return text.ends_with(pattern);
}

bool may_name_table(std::string_view name, std::string_view label) {
  const auto loosen = [](std::string_view text) {
    std::string loose;
    for (const char c : text) {
      if (c != '"') loose += static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
    }
    return loose;
  };
  const auto fits = [&](std::string_view pattern) { return fits_pattern("*." + loosen(pattern), "." + loosen(label)); };
  return name.empty() || fits(name) || fits(unquote(name));
}

ColumnRules::ColumnRules(std::string_view option, const std::vector<std::string>& values) {
  for (const std::string_view value : values) {
    const std::size_t colon = find_unquoted(value, ':');
    const bool named = colon != std::string_view::npos;
    Rule rule{named ? unquote(value.substr(0, colon)) : "", split_names(named ? value.substr(colon + 1) : value)};
    if ((named && rule.table.empty()) || std::ranges::any_of(rule.columns, &std::string::empty)) {
      throw Error(ErrorKind::usage, fmt::format("{} \"{}\" has an empty name", option, value),
                  "Write it as COL,COL or TABLE:COL,COL");
    }
    rules_.push_back(std::move(rule));
  }
}

std::vector<std::string> ColumnRules::tables() const {
  std::vector<std::string> names;
  for (const Rule& rule : rules_) {
    if (!rule.table.empty()) names.push_back(rule.table);
  }
  return names;
}

std::vector<std::string> ColumnRules::collect(std::string_view label, bool named, bool unnamed) const {
  std::vector<std::string> columns;
  for (const Rule& rule : rules_) {
    if (rule.table.empty() ? !unnamed : !(named && names_table(rule.table, label))) continue;
    for (const std::string& column : rule.columns) {
      if (std::ranges::find(columns, column) == columns.end()) columns.push_back(column);
    }
  }
  return columns;
}

std::vector<std::string> ColumnRules::most_specific(std::string_view label) const {
  std::vector<std::string> columns = collect(label, true, false);
  return columns.empty() ? collect(label, false, true) : columns;
}

std::vector<std::string> ColumnRules::all(std::string_view label) const { return collect(label, true, true); }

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
  for (;;) {
    const std::size_t comma = find_unquoted(list, ',');
    names.push_back(unquote(list.substr(0, comma)));
    if (comma == std::string_view::npos) return names;
    list.remove_prefix(comma + 1);
  }
}

}  // namespace detoast
