#include <fmt/core.h>

#include <map>

#include "formats/debezium/config/setting_reader.h"
#include "formats/debezium/settings/setting_groups.h"

namespace detoast {
namespace {

/// One for each pattern of a list.
std::vector<ColumnMatcher> choices_of(JudgedSettings& settings, const std::string& name) {
  std::vector<ColumnMatcher> choices;
  const std::string shown = SettingReader::shown(name);
  settings.attempt(name, [&] {
    for (const std::string& pattern : settings.list(name)) {
      choices.push_back(
          {fmt::format("{} in {}", pattern, shown),
           [regex = JavaRegex(shown, pattern, true)](const std::string& table, const std::string& column) {
             return regex.matches(table + '.' + column);
           }});
    }
  });
  return choices;
}

void read_column_lists(JudgedSettings& settings, ColumnShaping& columns) {
  const DebeziumConfig::Filter filter = settings.filter("column");
  const std::string excluded = settings.either("column.exclude.list", "column.blacklist");
  columns.excluded = choices_of(settings, excluded);
  if (!filter.included.empty()) {
    columns.excluded.push_back({{}, [filter](const std::string& table, const std::string& column) {
                                  return !filter.passes(table + '.' + column);
                                }});
  }
  if (columns.excluded.empty()) return;
  columns.description += fmt::format(
      "+{}\n-{}\n", settings.text(settings.either("column.include.list", "column.whitelist")), settings.text(excluded));
}

void read_column_masks(JudgedSettings& settings, ColumnShaping& columns) {
  std::multimap<ColumnMask::Kind, ColumnShaping::Mask> by_precedence;
  for (const std::string& name : settings.unjudged("column.")) {
    const std::optional<ColumnMask> mask = ColumnMask::named(name);
    if (!mask) continue;
    if (mask->is_hash() && !mask->hashed({})) settings.refuse(name, "OpenSSL lacks its algorithm");
    if (mask->kind == ColumnMask::Kind::constant && mask->length > ColumnMask::max_stars)
      settings.refuse(name, fmt::format("a mask has at most {} characters", ColumnMask::max_stars));
    for (ColumnMatcher& choice : choices_of(settings, name))
      by_precedence.emplace(mask->kind, ColumnShaping::Mask{std::move(choice), *mask});
    columns.description += fmt::format("{}={}\n", name, settings.text(name));
  }
  for (auto& [kind, mask] : by_precedence) columns.masks.push_back(std::move(mask));
}

void read_message_keys(JudgedSettings& settings, ColumnShaping& columns) {
  const std::string name = "message.key.columns";
  settings.attempt(name, [&] {
    for (const std::string& entry : split_setting(settings.text(name), ';')) {
      const std::size_t colon = entry.rfind(':');
      if (colon == std::string::npos) throw Error(ErrorKind::usage, "it is not of the form TABLE:COL,COL;TABLE:COL");
      const RegexList tables(name, entry.substr(0, colon));
      for (const std::string& pattern : split_setting(entry.substr(colon + 1))) {
        columns.message_key.push_back(
            {fmt::format("{}:{} in {}", entry.substr(0, colon), pattern, name),
             [tables, regex = JavaRegex(name, pattern, true)](const std::string& table, const std::string& column) {
               return tables.matches(table) && regex.matches(column);
             }});
      }
    }
  });
}

}  // namespace

void read_column_settings(JudgedSettings& settings, ColumnShaping& columns) {
  read_column_lists(settings, columns);
  read_column_masks(settings, columns);
  read_message_keys(settings, columns);
}

}  // namespace detoast
