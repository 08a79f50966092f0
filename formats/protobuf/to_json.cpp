#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <optional>

#include "formats/json/json_text.h"
#include "formats/protobuf/json_bridge.h"

namespace detoast::protobuf {
namespace {

/// For each field; nothing for one that is absent.
using Values = std::vector<std::optional<std::string>>;

Values read_values(std::string_view payload, const Message& message) {
  Values values(message.fields.size());
  for (Reader reader(payload); !reader.empty();) {
    const Reader::Entry entry = reader.next();
    const std::size_t index = message.index_of(entry.number);
    if (index < values.size())
      add_to_value(values[index] ? *values[index] : values[index].emplace(), entry, message.fields[index]);
  }
  for (std::size_t i = 0; i < values.size(); ++i) {
    const Field& field = message.fields[i];
    if (!values[i] && (!field.has_presence || field.is_repeated)) values[i] = default_value(field);
  }
  return values;
}

/// The days or the milliseconds that Connect has for it.
std::int64_t time_of(const Values& values, const Message& message) {
  // Others would not fit, and no converter writes them.
  const auto part = [&](std::size_t i) {
    return std::clamp<std::int64_t>(integer_of(values[i].value_or(std::string(1, '\0')), Kind::int64),
                                    -(std::int64_t{1} << 40), std::int64_t{1} << 40);
  };
  if (message.meaning == Meaning::timestamp) return part(0) * 1000 + part(1) / 1'000'000;
  if (message.meaning == Meaning::time) return ((part(0) * 60 + part(1)) * 60 + part(2)) * 1000 + part(3) / 1'000'000;
  namespace chrono = std::chrono;
  const chrono::year_month_day date{chrono::year(static_cast<int>(part(0) % 32'000)),
                                    chrono::month(static_cast<unsigned>(part(1))),
                                    chrono::day(static_cast<unsigned>(part(2)))};
  return date.ok() ? chrono::sys_days(date).time_since_epoch().count() : 0;
}

void append_optional(std::string& out, const std::optional<std::string>& value, const Field& field,
                     std::size_t max_bytes) {
  value ? append_as_json(out, *value, field, max_bytes) : void(out += "null");
}

void append_element(std::string& out, std::string_view payload, const Field& field, std::size_t max_bytes) {
  if (out.size() > max_bytes)
    throw Error(ErrorKind::input, fmt::format("it is longer than {} bytes as JSON", max_bytes));
  Reader reader(payload);
  switch (field.kind) {
    case Kind::message:
      return append_as_json(out, payload, *field.message, max_bytes);
    case Kind::string:
      return append_json_string(out, payload);
    case Kind::bytes:
      append_base64(out += '"', payload);
      return void(out += '"');
    case Kind::float32:
      return append_json_number(out, from_little_endian<float>(reader.payload(Wire::fixed32)));
    case Kind::float64:
      return append_json_number(out, from_little_endian<double>(reader.payload(Wire::fixed64)));
    case Kind::boolean:
      return void(out += integer_of(payload, field.kind) != 0 ? "true" : "false");
    default:
      append_number(out, integer_of(payload, field.kind));
  }
}

}  // namespace

void append_as_json(std::string& out, std::string_view value, const Field& field, std::size_t max_bytes) {
  if (!field.is_repeated) return append_element(out, value, field, max_bytes);
  const bool is_map = field.message != nullptr && field.message->meaning == Meaning::entry;
  const bool is_object = is_map && field.message->fields[0].kind == Kind::string;
  out += is_object ? '{' : '[';
  const char* separator = "";
  for (Reader elements(value); !elements.empty(); separator = ",") {
    const std::string_view payload = elements.payload(Wire::sized);
    out += separator;
    if (!is_map) {
      append_element(out, payload, field, max_bytes);
      continue;
    }
    const std::vector<Field>& parts = field.message->fields;
    const Values entry = read_values(payload, *field.message);
    append_as_json(out += is_object ? "" : "[", entry[0].value_or(std::string(default_value(parts[0]))), parts[0],
                   max_bytes);
    append_optional(out += is_object ? ':' : ',', entry[1], parts[1], max_bytes);
    out += is_object ? "" : "]";
  }
  out += is_object ? '}' : ']';
}

void append_as_json(std::string& out, std::string_view payload, const Message& message, std::size_t max_bytes,
                    std::size_t max_field_bytes) {
  const Values values = read_values(payload, message);
  if (message.meaning == Meaning::wrapper || message.meaning == Meaning::decimal)
    return append_optional(out, values[0], message.fields[0], max_bytes);
  if (message.meaning > Meaning::entry) return append_number(out, time_of(values, message));
  out += '{';
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (values[i] && values[i]->size() > max_field_bytes) continue;
    append_json_string(out += out.back() == '{' ? "" : ",", message.fields[i].name);
    append_optional(out += ':', values[i], message.fields[i], max_bytes);
  }
  out += '}';
}

}  // namespace detoast::protobuf
