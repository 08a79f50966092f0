#include "connectors/mysql/values/value_reader.h"

#include <charconv>
#include <chrono>

#include "connectors/mysql/values/json_patch.h"

namespace detoast::mysql {
namespace {

using Kind = ColumnType::Kind;

constexpr std::int64_t day_us = 86'400'000'000;

/// Takes the number at the start, and the sign after it.
template <class Number>
Number take_number(std::string_view& text) {
  Number number = 0;
  const char* const end = std::from_chars(text.data(), text.data() + text.size(), number).ptr;
  text.remove_prefix(std::min(static_cast<std::size_t>(end - text.data()) + 1, text.size()));
  return number;
}

class MysqlValues final : public ValueReader {
 public:
  Value read(const ColumnType& type, std::string_view bytes, Arena& /*arena*/) const override {
    switch (type.kind) {
      case Kind::text:
      case Kind::uuid:
        return {Value::Text{bytes}};
      case Kind::boolean:
        return {bytes == "1"};
      case Kind::integer:
        return {take_number<std::int64_t>(bytes)};
      case Kind::floating:
        return {type.bits == 32 ? take_number<float>(bytes) : take_number<double>(bytes)};
      case Kind::numeric:
        return {Value::Decimal{bytes}};
      case Kind::bytea:
        return {Value::Bytes{bytes}};
      case Kind::time:
        if (const std::int64_t micros = micros_of_time(bytes); micros >= 0 && micros <= day_us)
          return {Value::Time{micros}};
        break;
      case Kind::date:
        if (const auto micros = micros_since_1970(bytes))
          return {Value::Date{static_cast<std::int32_t>(*micros / day_us)}};
        break;
      case Kind::timestamp:
      case Kind::timestamptz:
        if (const auto micros = micros_since_1970(bytes)) return {Value::Timestamp{*micros}};
        break;
      case Kind::vector: {
        Value::List list;
        for (bytes.remove_prefix(1); bytes.size() > 1;)
          list.emplace_back().form = static_cast<double>(take_number<float>(bytes));
        return {list};
      }
      default:
        break;
    }
    return {Value::SourceText{bytes}};
  }

  std::string_view patched(std::string_view bytes, std::string_view patch, Arena& arena) const override {
    return arena.copy(patched_json(bytes, patch));
  }
};

}  // namespace

std::int64_t micros_of_time(std::string_view text) {
  const bool is_negative = text.starts_with('-');
  if (is_negative) text.remove_prefix(1);
  const std::size_t point = text.find('.');
  std::string_view fraction = point == std::string_view::npos ? "" : text.substr(point + 1);
  std::int64_t micros = 0;
  for (int part = 0; part < 3; ++part) micros = micros * 60 + take_number<std::uint16_t>(text);
  for (int digit = 0; digit < 6; ++digit) {
    const bool has_digit = !fraction.empty() && std::isdigit(static_cast<unsigned char>(fraction[0])) != 0;
    micros = micros * 10 + (has_digit ? fraction[0] - '0' : 0);
    fraction = has_digit ? fraction.substr(1) : "";
  }
  return is_negative ? -micros : micros;
}

std::optional<std::int64_t> micros_since_1970(std::string_view text) {
  namespace chrono = std::chrono;
  const chrono::year_month_day date{chrono::year(take_number<std::int16_t>(text)),
                                    chrono::month(take_number<std::uint8_t>(text)),
                                    chrono::day(take_number<std::uint8_t>(text))};
  if (!date.ok()) return std::nullopt;
  return chrono::sys_days(date).time_since_epoch().count() * day_us + micros_of_time(text);
}

const ValueReader& value_reader() {
  static const MysqlValues reader;
  return reader;
}

}  // namespace detoast::mysql
