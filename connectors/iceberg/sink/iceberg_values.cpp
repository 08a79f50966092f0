#include "connectors/iceberg/sink/iceberg_values.h"

#include <fmt/core.h>

#include <charconv>
#include <cmath>

#include "connectors/iceberg/format/metadata.h"
#include "connectors/kit/tables/plain_values.h"
#include "formats/json/json_index.h"

namespace detoast::iceberg {
namespace {

using Kind = ColumnType::Kind;

constexpr std::int64_t micros_in_day = 86'400'000'000;

[[noreturn]] void refuse(const Field& field, std::string_view what) {
  throw Refusal(fmt::format("The value {}, which {} cannot hold", what, type_sql(field.type)), Refusal::Reason::value,
                field.name,
                field.type.primitive == Primitive::string && !field.type.is_list
                    ? "Mend the value in the source, and set this event aside"
                    : "To store the column as text, name it in --string-columns");
}

std::string decimal_text(Unscaled unscaled, int scale) {
  const auto digits = static_cast<std::size_t>(scale);
  std::string text = fmt::format(
      "{:0{}}", unscaled < 0 ? -static_cast<UnscaledBits>(unscaled) : static_cast<UnscaledBits>(unscaled), digits + 1);
  if (digits > 0) text.insert(text.size() - digits, 1, '.');
  return unscaled < 0 ? '-' + text : text;
}

Value value_in(const Type& type, std::string_view stored, Arena& arena) {
  using enum Primitive;
  if (type.is_list) {
    Value::List list;
    while (!stored.empty()) {
      const Stored element = take_element(stored);
      list.push_back(element ? value_in({type.primitive, type.precision, type.scale}, *element, arena) : Value());
    }
    return {std::move(list)};
  }
  switch (type.primitive) {
    case boolean:
      return {stored[0] != 0};
    case int32:
    case int64:
      return {long_of(stored)};
    case float32:
    case float64:
      return {double_of(stored)};
    case decimal:
      return {Value::Decimal{arena.copy(decimal_text(unscaled_of(stored), type.scale))}};
    case date:
      return {Value::Date{static_cast<std::int32_t>(long_of(stored))}};
    case time:
      return {Value::Time{long_of(stored)}};
    case timestamp:
    case timestamptz:
      return {Value::Timestamp{long_of(stored)}};
    case binary:
      return {Value::Bytes{stored}};
    case uuid: {
      std::string text;
      append_hex(text, stored);
      for (const std::size_t at : {8U, 13U, 18U, 23U}) text.insert(at, 1, '-');
      return {Value::Text{arena.copy(text)}};
    }
    default:
      return {Value::Text{stored}};
  }
}

/// What of the source's type a value does not show.
struct Origin {
  bool has_zone, is_short_float;
};

/// As Postgres writes it, also for a year outside 1 to 9999.
std::string day_text(std::int64_t days, std::string_view time) {
  // The calendar repeats every 400 years.
  constexpr std::int64_t era_days = 146'097;
  const std::string near = plain_date(days % era_days).value();
  const std::int64_t year = std::stoi(near) + days / era_days * 400;
  return fmt::format("{:04}{}{}{}", year > 0 ? year : 1 - year, near.substr(4), time, year > 0 ? "" : " BC");
}

/// Nothing for a list.
std::optional<std::string> text_of(const Value& value, Origin origin) {
  const auto& form = value.form;
  if (const auto* text = std::get_if<Value::Text>(&form)) return std::string(text->text);
  if (const auto* text = std::get_if<Value::SourceText>(&form)) return std::string(text->text);
  if (const auto* bytes = std::get_if<Value::Bytes>(&form)) return std::string(bytes->bytes);
  if (const auto* decimal = std::get_if<Value::Decimal>(&form)) return std::string(decimal->digits);
  if (const auto* flag = std::get_if<bool>(&form)) return *flag ? "true" : "false";
  if (const auto* number = std::get_if<std::int64_t>(&form)) return std::to_string(*number);
  if (const auto* number = std::get_if<double>(&form))
    return origin.is_short_float ? fmt::format("{}", static_cast<float>(*number)) : fmt::format("{}", *number);
  if (const auto* date = std::get_if<Value::Date>(&form)) return day_text(date->days_since_1970, "");
  if (const auto* time = std::get_if<Value::Time>(&form)) return plain_time(time->micros_since_midnight);
  const auto* const moment = std::get_if<Value::Timestamp>(&form);
  if (moment == nullptr) return std::nullopt;
  const std::int64_t rest = moment->micros_since_1970 % micros_in_day;
  return day_text(moment->micros_since_1970 / micros_in_day - (rest < 0 ? 1 : 0),
                  ' ' + plain_time(rest < 0 ? rest + micros_in_day : rest) + (origin.has_zone ? "+00" : ""));
}

class ValueWriter {
 public:
  ValueWriter(const Field& field, Origin origin, Arena& arena) : field_(field), origin_(origin), arena_(arena) {}

  void append(std::string& out, const Value& value) const {
    if (!field_.type.is_list) return append_primitive(out, value);
    const auto* const list = std::get_if<Value::List>(&value.form);
    if (list == nullptr) refuse(field_, "is not a list with one dimension that counts from one");
    std::string bytes;
    for (const Value& element : *list) {
      const bool is_null = std::holds_alternative<std::monostate>(element.form);
      if (is_null && field_.is_element_required) refuse(field_, "has a NULL among its elements");
      if (!is_null) append_primitive(bytes = "", element);
      put_element(out, is_null ? Stored() : bytes);
    }
  }

 private:
  template <class Form>
  const Form& as(const Value& value, const char* otherwise) const {
    const Form* const form = std::get_if<Form>(&value.form);
    if (form == nullptr)
      refuse(field_, std::holds_alternative<Value::SourceText>(value.form) ? otherwise : "is of another type");
    return *form;
  }

  Unscaled unscaled(const Value& value, int precision, int scale) const {
    std::optional<std::string_view> text = exact_number_text(value, arena_);
    if (const auto* words = std::get_if<Value::Text>(&value.form)) text = words->text;
    const std::string_view digits = text.value_or("").substr(text.value_or("").starts_with('-') ? 1 : 0);
    if (digits.empty() || digits == "." || digits.find_first_not_of(".0123456789") != std::string_view::npos ||
        std::ranges::count(digits, '.') > 1)
      refuse(field_, "is not a plain number");
    const PlainDecimal plain(digits);
    if (plain.fraction_digits > scale || plain.whole_digits > precision - scale) refuse(field_, "has too many digits");
    Unscaled number = 0;
    for (const char digit : plain.text) number = digit == '.' ? number : number * 10 + (digit - '0');
    for (int i = plain.fraction_digits; i < scale; ++i) number *= 10;
    return text.value().starts_with('-') ? -number : number;
  }

  std::int64_t whole(const Value& value, std::int64_t lowest, std::int64_t highest) const {
    const auto* const given = std::get_if<std::int64_t>(&value.form);
    const Unscaled number = given != nullptr ? *given : unscaled(value, max_decimal_digits, 0);
    if (number < lowest || number > highest) refuse(field_, "is out of range");
    return static_cast<std::int64_t>(number);
  }

  double floating(const Value& value) const {
    constexpr std::int64_t exact_up_to = std::int64_t{1} << 53U;
    const auto* const given = std::get_if<double>(&value.form);
    const double number = given != nullptr ? *given : static_cast<double>(whole(value, -exact_up_to, exact_up_to));
    if (std::isnan(number)) return std::numeric_limits<double>::quiet_NaN();
    const double shortened = static_cast<float>(number);
    if (!origin_.is_short_float && field_.type.primitive == Primitive::float32 && shortened != number)
      refuse(field_, "has too many digits");
    return origin_.is_short_float ? shortened : number;
  }

  void append_uuid(std::string& out, const Value& value) const {
    std::string digits(as<Value::Text>(value, "is not a UUID").text);
    std::erase(digits, '-');
    std::string bytes;
    if (!decode_hex(digits, bytes) || bytes.size() != 16) refuse(field_, "is not a UUID");
    out += bytes;
  }

  void append_text(std::string& out, const Value& value) const {
    const std::size_t start = out.size();
    if (const auto* text = std::get_if<Value::Text>(&value.form)) {
      out += text->text;
    } else if (const std::optional<std::string> made = text_of(value, origin_)) {
      out += *made;
    } else {
      refuse(field_, "has no plain text");
    }
    if (field_.type.primitive == Primitive::string && !is_utf8(std::string_view(out).substr(start)))
      refuse(field_, "has bytes that are not UTF-8");
  }

  void append_primitive(std::string& out, const Value& value) const {
    using enum Primitive;
    constexpr const char* no_date = "is infinite, zero or otherwise no day of the calendar";
    switch (field_.type.primitive) {
      case boolean:
        return out.push_back(static_cast<char>(std::holds_alternative<bool>(value.form) ? std::get<bool>(value.form)
                                                                                        : whole(value, 0, 1) == 1));
      case int32:
        return put_long(out, whole(value, INT32_MIN, INT32_MAX));
      case int64:
        return put_long(out, whole(value, INT64_MIN, INT64_MAX));
      case float32:
      case float64:
        return put_double(out, floating(value));
      case decimal:
        return put_unscaled(out, unscaled(value, field_.type.precision, field_.type.scale));
      case date:
        return put_long(out, as<Value::Date>(value, no_date).days_since_1970);
      case time: {
        const std::int64_t micros = as<Value::Time>(value, "is no time of day").micros_since_midnight;
        if (micros < 0 || micros >= micros_in_day) refuse(field_, "is no time of day");
        return put_long(out, micros);
      }
      case timestamp:
      case timestamptz: {
        const auto* const day = std::get_if<Value::Date>(&value.form);
        std::int64_t micros = day != nullptr ? 0 : as<Value::Timestamp>(value, no_date).micros_since_1970;
        if (day != nullptr && __builtin_mul_overflow(day->days_since_1970, micros_in_day, &micros))
          refuse(field_, "is out of range");
        return put_long(out, micros);
      }
      case uuid:
        return append_uuid(out, value);
      case string:
      case binary:
        return append_text(out, value);
      case other:
        refuse(field_, "is not of that kind");
    }
  }

  const Field& field_;
  Origin origin_;
  Arena& arena_;
};

/// Rounds a number or a time as the source's cast would. The source has the rows read again, which mends any other
/// cast.
Value cast_to(const Type& type, Value value, Arena& arena) {
  using enum Primitive;
  if (auto* const list = std::get_if<Value::List>(&value.form)) {
    for (Value& element : *list) element = cast_to(type, std::move(element), arena);
    return value;
  }
  if (const auto* moment = std::get_if<Value::Timestamp>(&value.form); moment != nullptr && type.primitive == date) {
    const std::int64_t micros = moment->micros_since_1970;
    return {Value::Date{static_cast<std::int32_t>(micros / micros_in_day - (micros % micros_in_day < 0 ? 1 : 0))}};
  }
  const bool is_exact = type.primitive == int32 || type.primitive == int64 || type.primitive == decimal;
  const auto* const fraction = std::get_if<double>(&value.form);
  const std::optional<std::string_view> digits = exact_number_text(value, arena);
  if (fraction == nullptr && (!digits || (is_exact && PlainDecimal(*digits).fraction_digits <= type.scale)))
    return value;
  const long double number =
      fraction != nullptr ? *fraction : std::strtold(std::string(digits.value_or("")).c_str(), nullptr);
  if (is_exact) return {Value::Decimal{arena.copy(fmt::format("{:.{}f}", number, type.scale))}};
  if (type.primitive == float32) return {static_cast<double>(static_cast<float>(number))};
  return type.primitive == float64 ? Value{static_cast<double>(number)} : value;
}

}  // namespace

void append_stored(std::string& out, const Field& field, const ColumnType& source, const ValueReader& values,
                   std::string_view bytes, Arena& arena) {
  const ColumnType& base = source.element ? *source.element : source;
  const Origin origin{base.kind == Kind::timestamptz, (base.kind == Kind::floating && base.bits == 32) ||
                                                          (base.kind == Kind::vector && base.bits != 64)};
  if (base.kind == Kind::timestamp && field.type.primitive == Primitive::timestamptz) refuse(field, "has no time zone");
  const bool is_list_as_text = (source.kind == Kind::array || source.kind == Kind::vector) && !field.type.is_list;
  ValueWriter(field, origin, arena)
      .append(out, is_list_as_text ? Value{Value::SourceText{bytes}} : values.read(source, bytes, arena));
}

// A list becomes the text that Postgres has for an array.
void append_converted(std::string& out, const Field& field, const Type& from, std::string_view stored) {
  Arena arena;
  const Origin origin{from.primitive == Primitive::timestamptz, from.primitive == Primitive::float32};
  const bool is_list_as_text = from.is_list && !field.type.is_list;
  ValueWriter(field, origin, arena)
      .append(out, is_list_as_text ? Value{Value::Text{arena.copy(plain_text(from, stored))}}
                                   : cast_to(field.type, value_in(from, stored, arena), arena));
}

std::string plain_text(const Type& type, std::string_view stored) {
  if (!type.is_list) {
    Arena arena;
    return text_of(value_in(type, stored, arena),
                   {type.primitive == Primitive::timestamptz, type.primitive == Primitive::float32})
        .value_or("");
  }
  std::string text = "{";
  while (!stored.empty()) {
    const Stored element = take_element(stored);
    const std::string own = element ? plain_text({type.primitive, type.precision, type.scale}, *element) : "NULL";
    const bool is_quoted = element && (own.empty() || strcasecmp(own.c_str(), "null") == 0 ||
                                       own.find_first_of("{},\"\\ \t\n\r\v\f") != std::string::npos);
    text += is_quoted ? "\"" : "";
    for (const char c : own) (text += c == '"' || c == '\\' ? "\\" : "") += c;
    text += is_quoted ? "\"" : "";
    text += stored.empty() ? "" : ",";
  }
  return text + '}';
}

}  // namespace detoast::iceberg
