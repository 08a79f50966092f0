#include "connectors/postgres/values/topic_numbers.h"

#include <fmt/core.h>

#include <charconv>

#include "connectors/postgres/client/text_cursor.h"
#include "connectors/postgres/values/numbers.h"
#include "formats/json/json_text.h"
#include "processor/base/bytes.h"

namespace detoast::postgres {
namespace {

using MomentKind = Type::Kind;

constexpr std::int64_t micros_in_second = 1'000'000;
constexpr std::int64_t micros_in_day = 86'400 * micros_in_second;
// Those of Postgres's numeric.
constexpr std::int64_t max_exponent = 131'072;
constexpr std::size_t max_unscaled_bytes = 65'536;

std::int64_t whole_number(std::string_view text) {
  std::int64_t number = 0;
  if (text.starts_with('+')) text.remove_prefix(1);
  const char* const end = text.data() + text.size();
  if (std::from_chars(text.data(), end, number) != std::from_chars_result{end, std::errc{}}) refuse_misfit();
  return number;
}

void check_scale(const TopicType& column, std::string_view text) {
  const std::size_t point = text.find('.');
  if (!column.max_scale || point == std::string_view::npos) return;
  if (std::cmp_greater(text.find_last_not_of('0') - point, std::max(*column.max_scale, 0)))
    throw Error(ErrorKind::input, "has more digits after the point than the sink's column", "Give the column more");
}

/// For a JSON number.
std::string without_exponent(std::string_view text) {
  const std::size_t letter = text.find_first_of("eE");
  if (letter == std::string_view::npos) return std::string(text);
  const std::int64_t exponent = whole_number(text.substr(letter + 1));
  if (exponent < -max_exponent || exponent > max_exponent) refuse_misfit();
  const bool is_negative = text.starts_with('-');
  std::string digits(text.substr(is_negative ? 1 : 0, letter - (is_negative ? 1 : 0)));
  const std::size_t old_point = std::min(digits.find('.'), digits.size());
  digits.erase(old_point, 1);
  const std::int64_t point = static_cast<std::int64_t>(old_point) + exponent;
  if (point < 1) digits.insert(0, static_cast<std::size_t>(1 - point), '0');
  const auto whole = static_cast<std::size_t>(std::max<std::int64_t>(point, 1));
  whole < digits.size() ? void(digits.insert(whole, 1, '.')) : digits.resize(whole, '0');
  digits.erase(0, std::min(digits.find_first_not_of('0'), whole - 1));
  return is_negative ? '-' + digits : digits;
}

std::string clock_of(const TopicType& column, std::int64_t micros) {
  std::string text = time_text(micros);
  text.erase(text.find_last_not_of('0') + 1);
  check_scale(column, text);
  if (text.ends_with('.')) text.pop_back();
  return text;
}

std::string moment_of(const TopicType& column, std::string date, std::int64_t micros_of_day) {
  const bool is_before_christ = date.ends_with(" BC");
  if (is_before_christ) date.resize(date.size() - 3);
  return fmt::format("{} {}{}{}", date, clock_of(column, micros_of_day),
                     column.type.kind == MomentKind::timestamptz ? "+00" : "", is_before_christ ? " BC" : "");
}

std::string interval_of(std::int64_t micros) {
  const char* const sign = micros < 0 ? "-" : "";
  const std::uint64_t size = micros < 0 ? 0 - static_cast<std::uint64_t>(micros) : static_cast<std::uint64_t>(micros);
  constexpr auto second = static_cast<std::uint64_t>(micros_in_second);
  std::string text = "PT";
  if (size >= 3600 * second) text += fmt::format("{}{}H", sign, size / second / 3600);
  if (size / second / 60 % 60 > 0) text += fmt::format("{}{}M", sign, size / second / 60 % 60);
  if (size % (60 * second) == 0 && size > 0) return text;
  text += fmt::format("{}{}.{:06}", sign, size / second % 60, size % second);
  text.erase(text.find_last_not_of('0') + 1);
  if (text.ends_with('.')) text.pop_back();
  return text + 'S';
}

// As microseconds, a usual count of milliseconds lies close to 1970 or to midnight. The other way round it is far off.
void check_guessed_unit(const TopicType& column, std::int64_t count) {
  constexpr std::int64_t millis_until_year_10000 = 253'402'300'800'000;
  const std::int64_t limit = column.type.kind == MomentKind::time ? micros_in_day / 1000 : millis_until_year_10000 / 8;
  const bool is_small = count >= -limit && count <= limit;
  const bool is_doubtful =
      column.unit == TimeUnit::micros ? is_small && count != 0 : count > 8 * limit || count < -8 * limit;
  if (column.is_unit_guessed && is_doubtful)
    refuse_ambiguity("milliseconds or microseconds", "--source and --connector");
}

std::string moment_from_count(const TopicType& column, std::int64_t count) {
  constexpr std::int64_t endless_days = 2'146'033'979;
  constexpr std::int64_t endless_count = 9'223'372'036'825'200'000;
  const MomentKind kind = column.type.kind;
  if (kind == MomentKind::interval) return interval_of(count);
  const std::int64_t endless = kind == MomentKind::date ? endless_days : endless_count;
  if (kind != MomentKind::time && (count >= endless || count <= -endless)) return count > 0 ? "infinity" : "-infinity";
  if (kind == MomentKind::date) return date_text(count);
  check_guessed_unit(column, count);
  if (column.unit == TimeUnit::millis && __builtin_mul_overflow(count, 1000, &count)) refuse_misfit();
  if (column.unit == TimeUnit::nanos && std::exchange(count, count / 1000) % 1000 != 0) refuse_misfit();
  if (kind == MomentKind::timetz || (kind == MomentKind::time && (count < 0 || count > micros_in_day))) refuse_misfit();
  if (kind == MomentKind::time) return clock_of(column, count);
  const std::int64_t rest = count % micros_in_day;
  return moment_of(column, date_text(count / micros_in_day - (rest < 0 ? 1 : 0)),
                   rest < 0 ? rest + micros_in_day : rest);
}

/// The year zero of ISO 8601 is 1 BC.
std::string date_from_iso(std::string_view text) {
  constexpr std::size_t month_and_day = 6;
  if (text.size() < 4 + month_and_day) refuse_misfit();
  const std::int64_t year = whole_number(text.substr(0, text.size() - month_and_day));
  if (year < -4713 || year > 5'874'897) refuse_misfit();
  std::string date = fmt::format("{:04}{}{}", year > 0 ? year : 1 - year, text.substr(text.size() - month_and_day),
                                 year > 0 ? "" : " BC");
  if (!has_only(text, "+-0123456789") || date_text(parse_date(date).value_or(0)) != date) refuse_misfit();
  return date;
}

std::int64_t clock_from_iso(std::string_view text) {
  const std::int64_t micros = parse_time(text);
  if (micros > micros_in_day || !time_text(micros).starts_with(text)) refuse_misfit();
  return micros;
}

std::string moment_from_iso(const TopicType& column, std::string_view text) {
  const MomentKind kind = column.type.kind;
  const bool is_time = kind == MomentKind::time || kind == MomentKind::timetz;
  if (kind == MomentKind::interval || (!is_time && (text == "infinity" || text == "-infinity")))
    return std::string(text);
  // These years of Debezium's lie beyond Postgres's.
  if (text.starts_with("+5877611-") || text.starts_with("+292278994-")) return "infinity";
  if (text.starts_with("-5877611-") || text.starts_with("-292275055-")) return "-infinity";
  if (!text.ends_with('Z')) refuse_misfit();
  text.remove_suffix(1);
  if (kind == MomentKind::date) return date_from_iso(text);
  if (is_time) return clock_of(column, clock_from_iso(text)) + (kind == MomentKind::timetz ? "+00" : "");
  const std::size_t letter = text.find('T');
  if (letter == std::string_view::npos) refuse_misfit();
  return moment_of(column, date_from_iso(text.substr(0, letter)), clock_from_iso(text.substr(letter + 1)));
}

}  // namespace

void refuse_misfit() {
  throw Error(ErrorKind::input, "is not one of the column's type",
              "Give the sink's column the type that the source's has");
}

void refuse_ambiguity(std::string_view readings, std::string_view options) {
  throw Error(ErrorKind::input, fmt::format("can be {}", readings),
              fmt::format("Give {}, or use a converter with schemas", options));
}

std::string decimal_from_unscaled(const TopicType& column, std::string_view base64, std::int64_t scale) {
  std::string unscaled;
  if (!decode_base64(base64, unscaled) || unscaled.empty() || unscaled.size() > max_unscaled_bytes ||
      scale < -max_exponent)
    refuse_misfit();
  return decimal_from_topic(column, numeric_text(unscaled, scale), false);
}

std::string decimal_from_topic(const TopicType& column, std::string_view text, bool is_string) {
  if (is_string) {
    if (text == "NaN" || text == "NAN") return "NaN";
    if (text == "Infinity" || text == "POSITIVE_INFINITY") return "Infinity";
    if (text == "-Infinity" || text == "NEGATIVE_INFINITY") return "-Infinity";
    const bool can_be_digits = is_json_number(text) && text.find_first_of("eE") == std::string_view::npos &&
                               (column.type.scale.value_or(0) <= 0 || text.find('.') != std::string_view::npos);
    std::string bytes;
    if (!column.is_decimal_in_base64 && can_be_digits && column.type.scale && decode_base64(text, bytes))
      refuse_ambiguity("digits or base64", "--connector");
    if (column.is_decimal_in_base64.value_or(!can_be_digits)) {
      if (!column.type.scale) refuse_ambiguity("of any scale", "the sink's column a scale");
      return decimal_from_unscaled(column, text, *column.type.scale);
    }
  }
  if (!is_json_number(text)) refuse_misfit();
  std::string digits = without_exponent(text);
  check_scale(column, digits);
  return digits;
}

std::string moment_from_topic(const TopicType& column, std::string_view text, bool is_string) {
  return is_string ? moment_from_iso(column, text) : moment_from_count(column, whole_number(text));
}

}  // namespace detoast::postgres
