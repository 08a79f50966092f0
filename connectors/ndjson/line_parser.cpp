#include "connectors/ndjson/line_parser.h"

#include <algorithm>
#include <array>
#include <string>
#include <utility>

#include "detoast/error.h"
#include "formats/debezium/decode/json_shapes.h"
#include "formats/json/json_text.h"
#include "processor/model/flags.h"

namespace detoast {
namespace {

// jq may have left out some members, or turned numbers into text. A flattened row has other columns beside these.
bool is_kcat_line(JsonValue line) {
  const JsonValue payload = line["payload"];
  if (!payload.exists()) return false;
  if (line["topic"].is(JsonType::string) && line["partition"].integer()) return true;
  constexpr std::array<std::string_view, 9> names{"topic",  "partition", "offset", "tstype", "ts",
                                                  "broker", "headers",   "key",    "payload"};
  for (const JsonValue member : line) {
    if (std::ranges::none_of(names, [&](std::string_view name) { return member.has_name(name); })) return false;
  }
  return payload.is(JsonType::null) || payload.is(JsonType::object) || payload.raw().starts_with("\"{") ||
         payload.raw() == "\"null\"";
}

// A flattened row may have columns of these names, but not with objects in them.
bool is_record_line(JsonValue line) {
  const JsonValue value = line["value"];
  if (!value.is(JsonType::object) && !value.is(JsonType::null)) return false;
  return line["key"].is(JsonType::object) || is_envelope(value) ||
         (line["topic"].is(JsonType::string) && (line["key"].exists() || line["headers"].exists()));
}

bool is_whole_record(JsonValue value) { return is_kcat_line(value) || is_record_line(value) || is_envelope(value); }

/// kcat prints a null as nothing or, with -Z, as NULL.
bool is_printed_null(std::string_view text) { return text.empty() || text == "NULL"; }

}  // namespace

JsonRecord LineParser::parse(Line& line, Arena& arena) {
  JsonRecord record;
  JsonValue whole;
  if (parse_tabbed(line.text, record, whole)) return record;
  if (!whole.exists()) whole = line_index_.parse(line.text);
  if (whole.is(JsonType::array)) {
    throw Error(ErrorKind::input, "a top-level JSON array, not a record (split it with jq -c '.[]')");
  }
  const bool from_kcat = is_kcat_line(whole);
  if (from_kcat || is_record_line(whole)) {
    parse_wrapped(whole, from_kcat, line, arena, record);
  } else {
    record.has_key_field = false;
    record.value = whole;
  }
  return record;
}

// Returns false if the line has no tab, or only tabs that are whitespace. Then it sets `whole` if it has parsed it.
bool LineParser::parse_tabbed(std::string_view text, JsonRecord& record, JsonValue& whole) {
  const std::size_t tab = text.find('\t');
  if (tab == std::string_view::npos) return false;
  const std::string_view key = trim_json_space(text.substr(0, tab));
  const std::string_view value = trim_json_space(text.substr(tab + 1));
  if (!is_printed_null(key)) parse_key(key, record);
  const bool starts_like_json = key.starts_with('{') || key.starts_with('[');
  if ((starts_like_json && !record.key.exists()) || is_whole_record(record.key)) {
    record = {};
    return false;
  }
  if (!is_printed_null(value)) record.value = line_index_.parse(value);
  if (key.empty() && (is_kcat_line(record.value) || is_record_line(record.value))) {
    whole = std::exchange(record.value, {});
    return false;
  }
  return true;
}

// A key need not be JSON: StringConverter writes Struct{id=1}.
void LineParser::parse_key(std::string_view text, JsonRecord& record) {
  try {
    record.key = key_index_.parse(text);
  } catch (const Error&) {
    record.opaque_key = text;
  }
}

void LineParser::parse_wrapped(JsonValue whole, bool from_kcat, Line& line, Arena& arena, JsonRecord& record) {
  record.topic = whole["topic"].text(arena);
  record.partition = static_cast<std::int32_t>(whole["partition"].integer().value_or(0));
  record.timestamp_ms = whole["ts"].integer().value_or(0);
  const JsonValue key = whole["key"];
  const JsonValue value = whole[from_kcat ? "payload" : "value"];
  record.has_key_field = key.exists();
  if (from_kcat && key.is(JsonType::string)) {
    parse_key(key.text(arena), record);
  } else {
    record.key = key;
  }

  record.value = value;
  if (value.is(JsonType::string)) {
    line.escaped_value = value.inside();
    line.decoded_value = value.text(arena);
    if (line.decoded_value.starts_with('\0')) {
      throw Error(ErrorKind::input, "the payload starts with a schema registry's frame, as Avro does, and is not JSON");
    }
    try {
      record.value = value_index_.parse(line.decoded_value);
    } catch (const Error& error) {
      throw Error(ErrorKind::input, std::string("the payload is ") + error.what());
    }
  }

  line.headers_form = from_kcat ? Line::Headers::flat_array : Line::Headers::object;
  // kcat leaves out an empty list of headers. Another writer, or jq, may have left out headers that there were.
  if ((from_kcat && whole["broker"].exists()) || whole["headers"].exists()) record.key_change = KeyChange::no;
  parse_headers(whole, line, arena, record);
}

void LineParser::parse_headers(JsonValue whole, Line& line, Arena& arena, JsonRecord& record) {
  const JsonValue headers = whole["headers"];
  line.headers = headers.exists() ? headers.raw() : whole.raw().substr(whole.raw().size() - 1, 0);
  if (headers.is_nothing()) return;
  if (headers.type() < JsonType::array) throw Error(ErrorKind::input, "`headers` is neither an object nor an array");
  line.headers_form = headers.is(JsonType::array) ? Line::Headers::flat_array : Line::Headers::object;
  line.other_headers = trim_json_space(headers.inside()).empty() ? std::string_view() : headers.inside();

  const auto for_each_header = [&](const auto& visit) {
    if (headers.is(JsonType::object)) {
      for (const JsonValue header : headers) visit(header.name(arena), header, header.raw_member());
      return;
    }
    JsonValue name;
    for (const JsonValue element : headers_index_.parse(headers.raw())) {
      if (!name.exists()) {
        name = element;
        continue;
      }
      const std::string_view value = element.raw();
      visit(name.text(arena), element, std::string_view(name.raw().data(), value.data() + value.size()));
      name = {};
    }
  };
  for_each_header([&](std::string_view name, JsonValue value, std::string_view) {
    line.had_flags |= is_flag_header(name);
    record.see_header(name, plain_text(value, arena));
  });
  if (!line.had_flags) return;
  std::string others;
  for_each_header([&](std::string_view name, JsonValue, std::string_view entry) {
    if (!is_flag_header(name)) others.append(others.empty() ? "" : ",").append(entry);
  });
  line.other_headers = arena.copy(others);
}

}  // namespace detoast
