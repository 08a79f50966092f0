#include "cli/admin/table_views.h"

#include <nlohmann/json.hpp>

#include <array>

#include "processor/base/bytes.h"

namespace detoast::cli {
namespace {

Json parsed_or_text(const std::string& text) {
  const Json json = Json::parse(text, [](int depth, Json::parse_event_t, const Json&) { return depth < 8; }, false);
  return json.is_discarded() ? Json(text) : json;
}

/// Its parts by their columns, each as text. A topic's key whose columns are unknown is one text.
Json key_json(const Tap::Entry& entry) {
  if (entry.key.empty()) return nullptr;
  if (entry.key_columns.empty()) return entry.key;
  ByteReader parts(entry.key, "a key");
  const Json listed = entry.has_schema ? Json::array() : parsed_or_text('[' + entry.key + ']');
  Json key = Json::object();
  for (ByteReader names(entry.key_columns, "a key's columns"); !names.empty();) {
    if (!entry.has_schema && (!listed.is_array() || key.size() >= listed.size())) return entry.key;
    const Json part = entry.has_schema ? Json(parts.text()) : listed[key.size()];
    key[std::string(names.text())] =
        part.is_string() ? part : Json(part.dump(-1, ' ', false, Json::error_handler_t::replace));
  }
  return key;
}

Json event_json(const Tap::Entry& entry, bool has_values) {
  constexpr std::array operations{"create", "update", "delete", "read", "truncate", "other"};
  Json event{{"number", entry.number},
             {"ts_ms", entry.commit_time_us / 1000},
             {"table", entry.table},
             {"op", operations.at(static_cast<std::size_t>(entry.op))},
             {"key", key_json(entry)},
             {"filled", Json::array()},
             {"looked_up", Json::array()},
             {"unresolved", Json::array()},
             {"dead_letter", entry.is_dead_letter}};
  for (const Tap::Column& column : entry.columns) {
    if (column.fill != Fill::none)
      event[column.fill == Fill::exact       ? "filled"
            : column.fill == Fill::looked_up ? "looked_up"
                                             : "unresolved"]
          .push_back(column.name);
    if (!has_values) continue;
    event["values"][column.name] = column.value ? Json{{"start", *column.value}, {"bytes", column.size_bytes}} : Json();
  }
  return event;
}

}  // namespace

Json schemas_json(const SchemaBoard* board, const Condition& condition) {
  std::map<std::string, Json> tables;
  const auto entry_of = [&](const std::string& label) -> Json& {
    return tables
        .try_emplace(label, Json{{"table", label}, {"key", nullptr}, {"columns", nullptr}, {"problems", Json::array()}})
        .first->second;
  };
  for (const auto& [label, table] : board != nullptr ? board->read() : SchemaBoard::Tables()) {
    Json& entry = entry_of(label);
    entry["key"] = table.key;
    for (const SchemaBoard::Column& column : table.columns) {
      entry["columns"].push_back({{"name", column.name},
                                  {"type", column.type},
                                  {"nullable", column.is_nullable},
                                  {"masked", column.is_masked},
                                  {"can_be_withheld", column.can_be_withheld}});
    }
  }
  for (const auto& [label, counts] : board == nullptr ? condition.tables : TableCounts()) entry_of(label);
  for (const problems::Problem& problem : condition.problems)
    entry_of(problem.table)["problems"].push_back(to_json(problem));
  Json list = Json::array();
  for (auto& [label, entry] : tables) list.push_back(std::move(entry));
  return {{"tables", std::move(list)}};
}

Json tap_json(Tap& tap, std::uint64_t after) {
  Json events = Json::array();
  for (const Tap::Entry& entry : tap.after(after)) events.push_back(event_json(entry, tap.keeps_values()));
  return {{"events", std::move(events)}, {"newest", tap.newest()}};
}

}  // namespace detoast::cli
