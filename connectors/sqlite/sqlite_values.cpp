#include "connectors/sqlite/sqlite_values.h"

#include <charconv>
#include <cmath>

#include "connectors/kit/tables/plain_values.h"

namespace detoast::sqlite {
namespace {

bool looks_like_number(std::string_view text) {
  constexpr std::string_view spaces = " \t\n\v\f\r";
  text.remove_prefix(std::min(text.find_first_not_of(spaces), text.size()));
  text = text.substr(0, text.find_last_not_of(spaces) + 1);
  if (text.starts_with('+')) text.remove_prefix(1);
  double number = 0;
  return !text.empty() && text.find_first_not_of("+-.0123456789eE") == std::string_view::npos &&
         std::from_chars(text.data(), text.data() + text.size(), number).ptr == text.data() + text.size();
}

std::string_view stored_number(const SinkColumn& own, Affinity affinity, std::string_view text, Arena& arena) {
  const char* const end = text.data() + text.size();
  std::int64_t whole = 0;
  if (affinity != Affinity::real &&
      std::from_chars(text.data(), end, whole) == std::from_chars_result{end, std::errc{}})
    return tagged(number_tag, text, arena);
  const PlainDecimal digits(text);
  if (digits.whole_digits + digits.fraction_digits > 15) refuse_value(own, "has more than 15 digits");
  double number = 0;
  std::from_chars(text.data(), end, number);
  return tagged(number, arena);
}

/// In the forms that SQLite's date functions read.
std::optional<std::string> moment_text(const Value& value, const ColumnType& source) {
  if (const auto* date = std::get_if<Value::Date>(&value.form)) return plain_date(date->days_since_1970);
  if (const auto* time = std::get_if<Value::Time>(&value.form)) return plain_time(time->micros_since_midnight);
  const auto* const timestamp = std::get_if<Value::Timestamp>(&value.form);
  std::optional<std::string> text = timestamp != nullptr ? plain_timestamp(timestamp->micros_since_1970) : std::nullopt;
  if (text && source.kind == ColumnType::Kind::timestamptz) *text += "+00:00";
  return text;
}

}  // namespace

std::string_view stored_value(const SinkColumn& own, Affinity affinity, const ColumnType& source,
                              const ValueReader& values, std::string_view bytes, Arena& arena) {
  const bool is_list = source.kind == ColumnType::Kind::array || source.kind == ColumnType::Kind::vector;
  const Value value = is_list ? Value{Value::SourceText{bytes}} : values.read(source, bytes, arena);
  if (const auto* binary = std::get_if<Value::Bytes>(&value.form)) return tagged(blob_tag, binary->bytes, arena);
  if (const std::optional<std::string> moment = moment_text(value, source)) return tagged(text_tag, *moment, arena);
  const bool keeps_text =
      affinity == Affinity::text || (affinity == Affinity::none && std::holds_alternative<Value::Decimal>(value.form));
  if (const auto* number = std::get_if<double>(&value.form); number != nullptr && !keeps_text && !std::isnan(*number))
    return tagged(*number, arena);
  if (const auto digits = keeps_text ? std::nullopt : exact_number_text(value, arena))
    return stored_number(own, affinity, *digits, arena);
  if (const auto* decimal = std::get_if<Value::Decimal>(&value.form)) bytes = decimal->digits;
  check_utf8(own, bytes);
  if (affinity >= Affinity::number && looks_like_number(bytes)) refuse_value(own, "is a text that looks like a number");
  return tagged(text_tag, bytes, arena);
}

}  // namespace detoast::sqlite
