#include "connectors/kit/tables/plain_values.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>

#include "formats/json/json_index.h"

namespace detoast {
namespace {

constexpr std::int64_t second_us = 1'000'000;
constexpr std::int64_t day_us = 86'400 * second_us;

}  // namespace

void refuse_value(const SinkColumn& column, std::string_view what) {
  throw Refusal(fmt::format("The value {}, which {} cannot hold", what, column.type_sql), Refusal::Reason::value,
                column.name, "Give the column a type that can, such as a text type");
}

void check_utf8(const SinkColumn& column, std::string_view text) {
  if (is_utf8(text)) return;
  throw Refusal("The value has bytes that are not UTF-8", Refusal::Reason::value, column.name,
                "Give the column a binary type, or mend the value in the source and set this event aside");
}

void check_length(const SinkColumn& column, std::string_view text) {
  const auto starts_character = [](char byte) { return (static_cast<unsigned char>(byte) & 0xC0U) != 0x80U; };
  if (column.type.size && std::ssize(text) > *column.type.size &&
      std::ranges::count_if(text, starts_character) > *column.type.size)
    refuse_value(column, fmt::format("has more than {} characters", *column.type.size));
}

PlainDecimal::PlainDecimal(std::string_view digits) : text(digits) {
  const std::size_t point = std::min(text.find('.'), text.size());
  if (point < text.size()) text = text.substr(0, std::max(point, text.find_last_not_of("0.") + 1));
  fraction_digits = text.size() > point ? static_cast<int>(text.size() - point - 1) : 0;
  whole_digits = static_cast<int>(point - std::min(text.find_first_not_of("-0"), point));
  if (text == "-0") text.remove_prefix(1);
}

std::optional<std::string_view> exact_number_text(const Value& value, Arena& arena) {
  if (const auto* number = std::get_if<std::int64_t>(&value.form)) {
    const fmt::format_int digits(*number);
    return arena.copy({digits.data(), digits.size()});
  }
  if (const auto* flag = std::get_if<bool>(&value.form)) return *flag ? "1" : "0";
  if (const auto* decimal = std::get_if<Value::Decimal>(&value.form)) return PlainDecimal(decimal->digits).text;
  return std::nullopt;
}

std::string shortest_text(double number) { return fmt::format("{}", number == 0 ? 0.0 : number); }

std::optional<std::string> plain_date(std::int64_t days_since_1970) {
  constexpr std::int64_t first_day = -719'162;
  constexpr std::int64_t last_day = 2'932'896;
  if (days_since_1970 < first_day || days_since_1970 > last_day) return std::nullopt;
  const std::chrono::year_month_day date{std::chrono::sys_days(std::chrono::days(days_since_1970))};
  return fmt::format("{:04}-{:02}-{:02}", static_cast<int>(date.year()), static_cast<unsigned>(date.month()),
                     static_cast<unsigned>(date.day()));
}

std::string plain_time(std::int64_t micros) {
  const std::int64_t seconds = micros / second_us;
  std::string text = fmt::format("{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
  if (micros % second_us == 0) return text;
  text += fmt::format(".{:06}", micros % second_us);
  return text.erase(text.find_last_not_of('0') + 1);
}

std::optional<std::string> plain_timestamp(std::int64_t micros_since_1970) {
  const std::int64_t rest = micros_since_1970 % day_us;
  const std::optional<std::string> date = plain_date(micros_since_1970 / day_us - (rest < 0 ? 1 : 0));
  return date ? std::optional(*date + ' ' + plain_time(rest < 0 ? rest + day_us : rest)) : std::nullopt;
}

}  // namespace detoast
