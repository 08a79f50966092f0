#include "formats/debezium/config/settings_file.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "detoast/error.h"
#include "formats/json/json_text.h"

namespace detoast {
namespace {

using nlohmann::json;

// A Strimzi resource or an answer with ?expand=info has the settings this deep.
constexpr int max_depth = 8;

[[noreturn]] void refuse(const std::string& cause) {
  throw Error(ErrorKind::usage, "the --connector file " + cause,
              "Save it from Connect, with curl http://HOST:8083/connectors/NAME/config");
}

json parse_json(std::string_view text) {
  try {
    return json::parse(text, [](int depth, json::parse_event_t, const json&) {
      if (depth > max_depth) refuse(fmt::format("is nested more than {} levels deep", max_depth));
      return true;
    });
  } catch (const json::parse_error& error) {
    const std::string_view before = text.substr(0, error.byte - 1);
    refuse(fmt::format("is not valid JSON at line {}", std::ranges::count(before, '\n') + 1));
  } catch (const json::exception&) {
    refuse("is not valid JSON");
  }
}

void find_configurations(const json& value, std::vector<const json*>& found) {
  if (value.is_object() && value.contains("connector.class")) return found.push_back(&value);
  if (!value.is_structured()) return;
  for (const json& part : value) find_configurations(part, found);
}

ConnectorSettings from_json(std::string_view text) {
  const json whole = parse_json(text);
  std::vector<const json*> found;
  find_configurations(whole, found);
  if (found.size() > 1) refuse(fmt::format("holds {} connectors, and must hold one", found.size()));
  ConnectorSettings settings;
  if (found.empty()) return settings;
  for (const auto& [name, value] : found[0]->items()) {
    if (value.is_structured()) refuse("has a setting that is a list or an object, which Connect does not take");
    if (!value.is_null()) settings[name] = value.is_string() ? value.get<std::string>() : value.dump();
  }
  return settings;
}

bool is_blank(char c) { return c == ' ' || c == '\t' || c == '\f'; }

void skip_blanks(std::string_view& text) {
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
}

std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
  text.remove_prefix(line.size());
  text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<std::size_t>(text.size(), 1));
  return line;
}

/// Joins the lines that an odd number of backslashes continues. Empty for a comment.
std::string take_logical_line(std::string_view& text) {
  std::string line;
  for (bool is_first = true;; is_first = false) {
    std::string_view part = take_line(text);
    skip_blanks(part);
    if (is_first && (part.starts_with('#') || part.starts_with('!'))) return {};
    const bool continues = (part.size() - (part.find_last_not_of('\\') + 1)) % 2 == 1;
    line += part.substr(0, part.size() - (continues ? 1 : 0));
    if (!continues || text.empty()) return line;
  }
}

/// Java drops the backslash before any other character, so "a\.b" is "a.b".
std::string without_escapes(std::string_view text) {
  std::string inside;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '\\' && ++i < text.size() && std::string_view("tnrfu").find(text[i]) != std::string_view::npos) {
      inside.append(1, '\\') += text[i];
    } else if (i < text.size()) {
      append_escaped(inside, text.substr(i, 1));
    }
  }
  if (!has_valid_escapes(inside)) refuse("has a \\u that four hex digits do not follow");
  return unescaped(inside);
}

}  // namespace

ConnectorSettings parse_properties(std::string_view text) {
  ConnectorSettings settings;
  while (!text.empty()) {
    const std::string line = take_logical_line(text);
    std::size_t end = 0;
    while (end < line.size() && line[end] != '=' && line[end] != ':' && !is_blank(line[end]))
      end += line[end] == '\\' ? 2 : 1;
    std::string_view value = std::string_view(line).substr(std::min(end, line.size()));
    skip_blanks(value);
    if (value.starts_with('=') || value.starts_with(':')) value.remove_prefix(1);
    skip_blanks(value);
    if (end > 0) settings[without_escapes(line.substr(0, end))] = without_escapes(value);
  }
  return settings;
}

ConnectorSettings parse_connector_settings(std::string_view text) {
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  if (text.find('\0') != std::string_view::npos) refuse("is not UTF-8 text");
  const std::string_view start = trim_json_space(text);
  ConnectorSettings settings =
      start.starts_with('{') || start.starts_with('[') ? from_json(text) : parse_properties(text);
  if (!settings.contains("connector.class"))
    refuse("has no connector.class, either in JSON with nothing before its { or in properties");
  return settings;
}

}  // namespace detoast
