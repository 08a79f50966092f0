#include "processor/model/table_pattern.h"

#include <algorithm>

#include "detoast/error.h"
#include "processor/model/name_pattern.h"

namespace detoast {
namespace {

using Parts = std::vector<std::string>;

char to_lower(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }

/// The parts between the dots, out of their double quotes or backticks, and without the spaces around them.
struct SplitName {
  Parts unquoted{""};
  /// In lower case outside the quotes.
  Parts folded{""};
  /// It needs no further quotes.
  bool is_valid_sql = true;
};

SplitName split_name(std::string_view text) {
  SplitName name;
  char quote = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    const bool starts_part = name.unquoted.back().empty();
    if (quote == 0 && c == '.') {
      name.unquoted.emplace_back();
      name.folded.emplace_back();
    } else if (quote == 0 && (c == '"' || c == '`')) {
      quote = c;
      name.is_valid_sql &= starts_part;
    } else if (c == quote && (i + 1 == text.size() || text[i + 1] != quote)) {
      quote = 0;
    } else if (quote != 0) {
      name.unquoted.back() += c;
      name.folded.back() += c;
      i += c == quote ? 1 : 0;
    } else if (const std::size_t next = text.find_first_not_of(' ', i);
               c != ' ' || !(starts_part || next == std::string_view::npos || text[next] == '.')) {
      const char lower = to_lower(c);
      const bool is_letter = (lower >= 'a' && lower <= 'z') || c == '_' || static_cast<unsigned char>(c) >= 0x80;
      name.is_valid_sql &= is_letter || (!starts_part && ((c >= '0' && c <= '9') || c == '$'));
      name.unquoted.back() += c;
      name.folded.back() += lower;
    }
  }
  return name;
}

void add_reading(std::vector<QualifiedName>& names, const Parts& parts, std::string_view home_schema) {
  if (parts.size() > 2) return;
  QualifiedName name{parts.size() == 2 ? parts[0] : std::string(home_schema), parts.back()};
  if (std::ranges::count(names, name) == 0) names.push_back(std::move(name));
}

template <class Matches>
std::vector<std::size_t> indexes_of(std::span<const QualifiedName> tables, const Matches& matches) {
  std::vector<std::size_t> indexes;
  for (std::size_t i = 0; i < tables.size(); ++i) {
    if (matches(tables[i])) indexes.push_back(i);
  }
  return indexes;
}

bool fits_suffix(const std::string& pattern, std::string_view label) {
  return fits_pattern("*." + pattern, std::string(".").append(label));
}

}  // namespace

TablePattern::TablePattern(std::string_view text)
    : typed_(text), unquoted_(unquoted(text)), folded_(folded_name(text)) {}

std::vector<QualifiedName> TablePattern::readings(std::string_view home_schema) const {
  std::vector<QualifiedName> names;
  const SplitName split = split_name(typed_);
  add_reading(names, split.is_valid_sql ? split.folded : split.unquoted, home_schema);
  add_reading(names, split.unquoted, home_schema);
  const std::size_t dot = typed_.find('.');
  add_reading(names, dot == std::string::npos ? Parts{typed_} : Parts{typed_.substr(0, dot), typed_.substr(dot + 1)},
              home_schema);
  return names;
}

std::vector<std::size_t> TablePattern::select(std::span<const QualifiedName> tables,
                                              std::string_view home_schema) const {
  std::vector<QualifiedName> names = readings(home_schema);
  const auto fits_one = [&](const QualifiedName& table) {
    return std::ranges::any_of(names, [&](const QualifiedName& name) {
      return fits_pattern(name.schema, table.schema) && fits_pattern(name.name, table.name);
    });
  };
  if (has_wildcard() && std::ranges::none_of(tables, fits_one))
    add_reading(names, split_name(typed_).folded, home_schema);
  return indexes_of(tables, fits_one);
}

std::vector<std::size_t> TablePattern::find(std::span<const QualifiedName> tables) const {
  const auto named = [&](const Parts& parts) {
    return indexes_of(tables, [&](const QualifiedName& table) {
      return parts.size() <= 2 && parts.back() == table.name && (parts.size() == 1 || parts[0] == table.schema);
    });
  };
  const SplitName split = split_name(typed_);
  std::vector<std::size_t> found = named(split.unquoted);
  if (found.empty()) {
    found = indexes_of(tables, [&](const QualifiedName& table) {
      return table.name == typed_ || table.schema + '.' + table.name == typed_;
    });
  }
  return found.empty() ? named(split.folded) : found;
}

bool TablePattern::names_label(std::string_view label) const {
  return fits_suffix(typed_, label) || fits_suffix(unquoted_, label) || fits_suffix(folded_, label);
}

bool TablePattern::may_name_label(std::string_view label) const {
  const auto loosen = [](std::string text) {
    std::erase(text, '"');
    std::ranges::transform(text, text.begin(), to_lower);
    return text;
  };
  const std::string loose_label = loosen(std::string(label));
  return typed_.empty() || fits_suffix(loosen(typed_), loose_label) || fits_suffix(loosen(unquoted_), loose_label);
}

std::pair<std::string, std::string> split_mapping(const std::string& mapping) {
  std::size_t at = 0;
  for (bool quoted = false; at < mapping.size() && (quoted || mapping[at] != '='); ++at) quoted ^= mapping[at] == '"';
  if (at == 0 || at + 1 >= mapping.size()) {
    throw Error(ErrorKind::usage, "--map must be SOURCE_TABLE=SINK_TABLE",
                "Write it like public.orders=shop.orders_copy");
  }
  return {mapping.substr(0, at), mapping.substr(at + 1)};
}

}  // namespace detoast
