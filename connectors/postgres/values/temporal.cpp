#include "connectors/postgres/values/temporal.h"

#include <fmt/format.h>

#include <array>
#include <chrono>
#include <limits>

#include "connectors/postgres/client/text_cursor.h"
#include "formats/json/json_text.h"

namespace detoast::postgres {
namespace {

namespace chrono = std::chrono;
using Wide = __int128;

constexpr std::int64_t second_us = 1'000'000;
constexpr std::int64_t day_us = 86'400 * second_us;
// The calendar repeats every 400 years, which lets std::chrono serve years beyond its own 32767.
constexpr std::int64_t cycle_days = 146'097;

std::int64_t floor_div(std::int64_t a, std::int64_t b) { return a / b - (a % b < 0 ? 1 : 0); }

struct Date {
  /// 1 BC is year zero.
  std::int64_t year;
  unsigned month;
  unsigned day;
};

std::int64_t days_of(const Date& date) {
  const std::int64_t cycles = floor_div(date.year, 400);
  const chrono::year_month_day near{chrono::year(static_cast<int>(date.year - cycles * 400)), chrono::month(date.month),
                                    chrono::day(date.day)};
  return chrono::sys_days(near).time_since_epoch().count() + cycles * cycle_days;
}

Date date_of(std::int64_t days) {
  const std::int64_t cycles = floor_div(days, cycle_days);
  const chrono::year_month_day near{chrono::sys_days(chrono::days(days - cycles * cycle_days))};
  return {static_cast<int>(near.year()) + cycles * 400, static_cast<unsigned>(near.month()),
          static_cast<unsigned>(near.day())};
}

Date read_date(TextCursor& cursor, std::string_view whole) {
  const std::int64_t year = cursor.digits();
  cursor.expect("-");
  const auto month = static_cast<unsigned>(cursor.digits());
  cursor.expect("-");
  if (year > 5'874'897) TextCursor::fail();
  return {whole.ends_with(" BC") ? 1 - year : year, month, static_cast<unsigned>(cursor.digits())};
}

/// Reads HH, HH:MM or HH:MM:SS.ffffff.
std::int64_t read_clock_us(TextCursor& cursor) {
  std::int64_t seconds = 0;
  for (int part = 0; part < 3; ++part) {
    const std::int64_t value = part == 0 || cursor.skip(":") ? cursor.digits() : 0;
    if (value > 99) TextCursor::fail();
    seconds = seconds * 60 + value;
  }
  return seconds * second_us + cursor.fraction_us();
}

std::string clock_text(std::int64_t micros, std::size_t fraction_digits) {
  const std::int64_t seconds = micros / second_us;
  std::string text =
      fmt::format("{:02}:{:02}:{:02}.{:06}", seconds / 3600, seconds / 60 % 60, seconds % 60, micros % second_us);
  text.resize(fraction_digits == 0 ? 8 : 9 + fraction_digits);
  return text;
}

/// A count that does not fit Debezium's 64 bits is still a valid JSON number.
void append_count(std::string& out, Wide count) { fmt::format_to(std::back_inserter(out), "{}", count); }

bool is_infinite(std::string_view text) { return text.ends_with("infinity"); }

Wide micros_since_1970(std::string_view text) {
  TextCursor cursor(text);
  const Wide days = days_of(read_date(cursor, text));
  cursor.expect(" ");
  return days * day_us + read_clock_us(cursor);
}

std::string iso_date(const Date& date) {
  const char* sign = date.year < 0 ? "-" : date.year > 9999 ? "+" : "";
  return fmt::format("{}{:04}-{:02}-{:02}", sign, std::abs(date.year), date.month, date.day);
}

/// With only the digits of the fraction that it needs.
std::string iso_clock(std::int64_t micros) {
  std::string clock = clock_text(micros - floor_div(micros, day_us) * day_us, 6);
  clock.erase(clock.find_last_not_of('0') + 1);
  if (clock.ends_with('.')) clock.pop_back();
  return clock + 'Z';
}

/// Calls `take` with the sign, the count and the millionths of each part, and its index in "YMDHMS". The form is
/// P1Y2M3DT4H5M6.7S, and each number has its own sign.
template <class Take>
void read_interval(std::string_view text, const Take& take) {
  constexpr std::string_view letters = "YMDHMS";
  TextCursor cursor(text);
  cursor.expect("P");
  for (bool in_time = false; !cursor.empty();) {
    in_time = cursor.skip("T") || in_time;
    const int sign = cursor.skip("-") ? -1 : 1;
    const std::int64_t count = cursor.digits();
    const std::int64_t fraction = cursor.fraction_us();
    const std::size_t part = letters.find(cursor.peek(), in_time ? 3 : 0);
    if (part == std::string_view::npos) TextCursor::fail();
    cursor.expect(letters.substr(part, 1));
    take(sign, count, fraction, part);
  }
}

}  // namespace

std::optional<std::int32_t> parse_date(std::string_view text) {
  if (is_infinite(text)) return std::nullopt;
  TextCursor cursor(text);
  return static_cast<std::int32_t>(days_of(read_date(cursor, text)));
}

std::int64_t parse_time(std::string_view text) {
  TextCursor cursor(text);
  return read_clock_us(cursor);
}

std::optional<std::int64_t> parse_timestamp(std::string_view text) {
  if (is_infinite(text)) return std::nullopt;
  const Wide micros = micros_since_1970(text);
  const auto narrowed = static_cast<std::int64_t>(micros);
  return narrowed == micros ? std::optional(narrowed) : std::nullopt;
}

void append_date(std::string& out, std::string_view text) {
  const std::optional<std::int32_t> days = parse_date(text);
  append_count(out, days ? *days : text[0] == '-' ? -2'147'472'691 : 2'146'033'979);
}

void append_time(std::string& out, std::string_view text, TimeUnit unit) {
  append_count(out, in_unit(parse_time(text), unit));
}

void append_timetz(std::string& out, std::string_view text) {
  TextCursor cursor(text);
  std::int64_t micros = read_clock_us(cursor);
  const bool is_east = cursor.skip("+");
  if (!is_east) cursor.expect("-");
  micros += is_east ? -read_clock_us(cursor) : read_clock_us(cursor);
  append_json_string(out, iso_clock(micros));
}

void append_timestamp(std::string& out, std::string_view text, TimeUnit unit) {
  using Limits = std::numeric_limits<std::int64_t>;
  if (is_infinite(text)) {
    if (unit != TimeUnit::millis) return append_count(out, text[0] == '-' ? Limits::min() : Limits::max());
    return append_count(out, text[0] == '-' ? -9'223'372'036'832'400'000 : 9'223'372'036'825'200'000);
  }
  append_count(out, in_unit(micros_since_1970(text), unit));
}

void append_timestamptz(std::string& out, std::string_view text, std::int32_t precision) {
  if (is_infinite(text)) return append_json_string(out, text);
  TextCursor cursor(text);
  const Date date = read_date(cursor, text);
  cursor.expect(" ");
  const std::int64_t micros = read_clock_us(cursor);
  cursor.expect("+00");
  fmt::format_to(std::back_inserter(out), R"("{}T{}Z")", iso_date(date),
                 clock_text(micros, precision < 0 || precision > 6 ? 6 : static_cast<std::size_t>(precision)));
}

// Debezium's month is 30.4375 days.
void append_interval(std::string& out, std::string_view text) {
  if (is_infinite(text)) return append_json_string(out, text);
  constexpr std::int64_t month_us = day_us / 16 * 487;
  static constexpr std::array units{12 * month_us, month_us, day_us, 3600 * second_us, 60 * second_us, second_us};
  Wide total = 0;
  read_interval(text, [&](int sign, Wide count, std::int64_t fraction, std::size_t part) {
    total += sign * (count * units.at(part) + fraction);
  });
  append_count(out, total);
}

void append_iso_interval(std::string& out, std::string_view text) {
  if (is_infinite(text)) return append_json_string(out, text);
  std::array<std::string, 6> parts;
  parts.fill("0");
  read_interval(text, [&](int sign, std::int64_t count, std::int64_t fraction, std::size_t part) {
    std::string& number = parts.at(part) = fmt::format("{}{}.{:06}", sign < 0 ? "-" : "", count, fraction);
    number.erase(number.find_last_not_of('0') + (fraction == 0 ? 0 : 1));
  });
  out += fmt::format(R"("P{}Y{}M{}DT{}H{}M{}S")", parts[0], parts[1], parts[2], parts[3], parts[4], parts[5]);
}

void append_iso_date(std::string& out, std::string_view text) {
  TextCursor cursor(text);
  append_json_string(out, is_infinite(text) ? std::string(text) : iso_date(read_date(cursor, text)) + 'Z');
}

void append_iso_time(std::string& out, std::string_view text) { append_json_string(out, iso_clock(parse_time(text))); }

void append_iso_timestamp(std::string& out, std::string_view text) {
  if (is_infinite(text)) return append_json_string(out, text);
  TextCursor cursor(text);
  const std::string date = iso_date(read_date(cursor, text));
  cursor.expect(" ");
  append_json_string(out, date + 'T' + iso_clock(read_clock_us(cursor)));
}

std::string date_text(std::int64_t days) {
  const Date date = date_of(days);
  return fmt::format("{:04}-{:02}-{:02}{}", date.year > 0 ? date.year : 1 - date.year, date.month, date.day,
                     date.year > 0 ? "" : " BC");
}

std::string time_text(std::int64_t micros) { return clock_text(micros, 6); }

std::string timestamp_text(std::int64_t micros) {
  const std::int64_t rest = micros % day_us;
  return date_text(floor_div(micros, day_us)) + ' ' + time_text(rest < 0 ? rest + day_us : rest);
}

}  // namespace detoast::postgres
