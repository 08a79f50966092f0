#include "connectors/mysql/sink/mysql_values.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <set>

#include "connectors/kit/tables/plain_values.h"

namespace detoast::mysql {
namespace {

using ValueKind = ColumnType::Kind;

constexpr std::string_view of_another_kind = "is not finite, or is of another kind";

/// The digits of any number that has no exponent.
PlainDecimal digits_of(const SinkColumn& own, const Value& value, Arena& arena) {
  std::optional<std::string_view> text = exact_number_text(value, arena);
  if (const auto* number = std::get_if<double>(&value.form)) text = arena.copy(shortest_text(*number));
  if (!text || text->find_first_not_of("-.0123456789") != std::string_view::npos) refuse_value(own, of_another_kind);
  return PlainDecimal(*text);
}

std::string_view stored_integer(const SinkColumn& own, const Value& value, Arena& arena) {
  const PlainDecimal digits = digits_of(own, value, arena);
  if (digits.fraction_digits > 0) refuse_value(own, "has a fraction");
  const bool is_negative = digits.text.starts_with('-');
  std::uint64_t size = 0;
  const bool is_read =
      std::from_chars(digits.text.data() + (is_negative ? 1 : 0), digits.text.data() + digits.text.size(), size).ec ==
      std::errc{};
  const std::uint64_t half = std::uint64_t{1} << static_cast<unsigned>(own.type.bits - 1);
  const bool fits = own.type.name == "unsigned" ? !is_negative && size / 2 < half : size < half + (is_negative ? 1 : 0);
  if (!is_read || !fits) refuse_value(own, "is out of range");
  return digits.text;
}

std::string_view stored_decimal(const SinkColumn& own, const Value& value, Arena& arena) {
  const PlainDecimal digits = digits_of(own, value, arena);
  const int scale = own.type.scale.value_or(0);
  if (digits.fraction_digits > scale) refuse_value(own, fmt::format("has more than {} digits after the point", scale));
  if (digits.whole_digits > own.type.size.value_or(0) - scale) refuse_value(own, "is out of range");
  return digits.text;
}

std::string_view stored_floating(const SinkColumn& own, const Value& value, Arena& arena) {
  const bool is_single = own.type.bits == 32;
  double number = 0;
  if (const auto* given = std::get_if<double>(&value.form)) {
    number = *given;
  } else {
    const PlainDecimal digits = digits_of(own, value, arena);
    if (digits.whole_digits + digits.fraction_digits > (is_single ? 6 : 15)) refuse_value(own, "has too many digits");
    std::from_chars(digits.text.data(), digits.text.data() + digits.text.size(), number);
    if (is_single) number = static_cast<float>(number);
  }
  if (!std::isfinite(number)) refuse_value(own, "is not finite");
  if (is_single && static_cast<float>(number) != number) refuse_value(own, "has too many digits");
  return arena.copy(shortest_text(number));
}

std::string_view stored_moment(const SinkColumn& own, const Value& value, Arena& arena) {
  const auto* const date = std::get_if<Value::Date>(&value.form);
  const auto* const time = std::get_if<Value::Time>(&value.form);
  const auto* const timestamp = std::get_if<Value::Timestamp>(&value.form);
  std::optional<std::string> text;
  if (date != nullptr && own.type.kind != ValueKind::time) text = plain_date(date->days_since_1970);
  if (text && own.type.kind == ValueKind::timestamp) *text += " 00:00:00";
  if (time != nullptr && own.type.kind == ValueKind::time) text = plain_time(time->micros_since_midnight);
  if (timestamp != nullptr && own.type.kind == ValueKind::timestamp)
    text = plain_timestamp(timestamp->micros_since_1970);
  if (!text) refuse_value(own, "is outside the years 1 to 9999, or is of another kind");
  const std::size_t point = text->find('.');
  if (point != std::string::npos && static_cast<int>(text->size() - point - 1) > own.type.scale.value_or(0))
    refuse_value(own, "has a finer fraction of a second");
  return arena.copy(*text);
}

/// Finds what MySQL's JSON would lose: the digits that no double has, and all but one member of a name.
struct JsonLosses : nlohmann::json_sax<nlohmann::json> {
  bool number_float(double /*value*/, const std::string& text) override {
    std::string digits = text.substr(0, text.find_first_of("eE"));
    std::erase_if(digits, [](char c) { return c == '-' || c == '.'; });
    return digits.find_last_not_of('0') - std::min(digits.find_first_not_of('0'), digits.find_last_not_of('0')) < 15;
  }
  bool start_object(std::size_t /*size*/) override {
    names.emplace_back();
    return ++depth < max_depth;
  }
  bool key(std::string& name) override { return names.back().insert(name).second; }
  bool end_object() override {
    names.pop_back();
    return --depth >= 0;
  }
  bool null() override { return true; }
  bool boolean(bool /*value*/) override { return true; }
  bool number_integer(std::int64_t /*value*/) override { return true; }
  bool number_unsigned(std::uint64_t /*value*/) override { return true; }
  bool string(std::string& /*value*/) override { return true; }
  bool binary(binary_t& /*value*/) override { return true; }
  bool start_array(std::size_t /*size*/) override { return ++depth < max_depth; }
  bool end_array() override { return --depth >= 0; }
  bool parse_error(std::size_t /*at*/, const std::string& /*token*/,
                   const nlohmann::json::exception& /*error*/) override {
    return false;
  }

  // That of MySQL.
  static constexpr int max_depth = 100;
  std::vector<std::set<std::string>> names;
  int depth = 0;
};

std::string_view stored_text(const SinkColumn& own, const std::vector<std::string>& labels, const ColumnType& source,
                             std::string_view text) {
  check_utf8(own, text);
  const std::string& name = own.type.name;
  if (name == "char" && source.name == "bpchar") text = text.substr(0, text.find_last_not_of(' ') + 1);
  if (name == "char" && text.ends_with(' ')) refuse_value(own, "ends in a space");
  if (name == "enum" && std::ranges::count(labels, text) == 0) refuse_value(own, "is another label");
  if (JsonLosses losses; name == "json" && (source.element || !nlohmann::json::sax_parse(text, &losses)))
    refuse_value(own, "is no JSON, or has a number of more than 15 digits, a name twice, or too many levels");
  if (name != "text") check_length(own, text);
  return text;
}

}  // namespace

std::string_view stored_value(const SinkColumn& own, const std::vector<std::string>& labels, const ColumnType& source,
                              const ValueReader& values, std::string_view bytes, Arena& arena) {
  const ColumnType& type = own.type;
  if (type.kind == ValueKind::text || type.kind == ValueKind::bytea) {
    if (type.kind == ValueKind::text) bytes = stored_text(own, labels, source, bytes);
    if (type.kind == ValueKind::bytea && source.kind == ValueKind::bytea)
      bytes = std::get<Value::Bytes>(values.read(source, bytes, arena).form).bytes;
    const bool is_in_bytes = type.size && type.name != "varchar" && type.name != "char";
    if (is_in_bytes && (type.name == "binary" ? std::ssize(bytes) != *type.size : std::ssize(bytes) > *type.size))
      refuse_value(own, fmt::format("has {} bytes", bytes.size()));
    return bytes;
  }
  if (type.kind == ValueKind::uuid && source.kind != ValueKind::uuid) refuse_value(own, of_another_kind);
  if (type.kind == ValueKind::uuid) return bytes;
  const Value value = values.read(source, bytes, arena);
  if (type.kind == ValueKind::integer) return stored_integer(own, value, arena);
  if (type.kind == ValueKind::numeric) return stored_decimal(own, value, arena);
  return type.kind == ValueKind::floating ? stored_floating(own, value, arena) : stored_moment(own, value, arena);
}

void append_literal(std::string& out, const SinkColumn& own, const SqlValue& value) {
  const ValueKind kind = own.type.kind;
  if (!value || kind == ValueKind::integer || kind == ValueKind::numeric || kind == ValueKind::floating)
    return void(out += value.value_or("NULL"));
  append_quoted(kind == ValueKind::bytea ? out += "_binary" : out, *value);
}

// A FLOAT would print with six digits.
std::string selection_sql(const SinkColumn& own) {
  return quote_name(own.name) + (own.type.kind == ValueKind::floating ? " + 0e0" : "");
}

std::string_view read_value(const SinkColumn& own, std::string_view text, Arena& arena) {
  const ValueKind kind = own.type.kind;
  if (kind == ValueKind::numeric || kind == ValueKind::time || kind == ValueKind::timestamp)
    return PlainDecimal(text).text;
  if (own.type.name == "json") return arena.copy(nlohmann::json::parse(text, nullptr, false).dump());
  if (kind != ValueKind::floating) return text;
  double number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return arena.copy(shortest_text(number));
}

}  // namespace detoast::mysql
