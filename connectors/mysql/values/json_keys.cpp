#include "connectors/mysql/values/json_keys.h"

#include <algorithm>
#include <charconv>

#include "connectors/kit/tables/plain_values.h"
#include "connectors/mysql/values/cell_forms.h"
#include "connectors/mysql/values/query_values.h"
#include "formats/debezium/draft/logical_types.h"
#include "formats/debezium/encode/java_values.h"
#include "formats/json/json_text.h"

namespace detoast::mysql {
namespace {

using Kind = ColumnType::Kind;

[[noreturn]] void refuse_part(const ColumnDefinition& column) {
  throw Error(ErrorKind::input, "its " + column.name + " is no value of that column's type");
}

std::string bytes_in(const ColumnDefinition& column, std::string text, BinaryMode mode) {
  std::ranges::replace(text, '-', '+');
  std::ranges::replace(text, '_', '/');
  std::string bytes;
  if (!(mode == BinaryMode::hex ? decode_hex : decode_base64)(text, bytes)) refuse_part(column);
  return bytes;
}

std::string time_of_count(const ColumnDefinition& column, std::int64_t count, TimeMode mode) {
  const TimeUnit unit = time_unit(column.kind(), static_cast<int>(column.scale),
                                  mode == TimeMode::adaptive ? TimeMode::adaptive_micros : mode);
  std::int64_t micros = unit == TimeUnit::nanos ? count / 1000 : count;
  if (unit == TimeUnit::millis && __builtin_mul_overflow(count, 1000, &micros)) refuse_part(column);
  if (column.kind() == Kind::time && micros > INT64_MIN) return (micros < 0 ? "-" : "") + plain_time(std::abs(micros));
  const std::optional<std::string> text = column.kind() == Kind::date ? plain_date(count) : plain_timestamp(micros);
  if (!text) refuse_part(column);
  return *text;
}

}  // namespace

std::string cell_of_json(const ColumnDefinition& column, JsonValue json, const ValueModes& modes, Arena& arena) {
  if (json.type() >= JsonType::array || json.is(JsonType::null)) refuse_part(column);
  const bool is_string = json.is(JsonType::string);
  std::string text(is_string ? json.text(arena) : json.raw());
  std::int64_t count = 0;
  const bool is_count = !is_string && std::from_chars(text.data(), text.data() + text.size(), count).ec == std::errc{};
  switch (column.kind()) {
    case Kind::bytea:
      return bytes_in(column, text, modes.binary);
    case Kind::bits: {
      std::string bytes = bytes_in(column, text, BinaryMode::bytes);
      std::ranges::reverse(bytes);
      append_bit_digits(text = "", bytes, column.size);
      return text;
    }
    case Kind::numeric:
      if (column.type == "bigint" && is_count) return std::to_string(static_cast<std::uint64_t>(count));
      if (is_string && !is_json_number(text))
        text = scaled_digits(bytes_in(column, text, BinaryMode::bytes), column.scale);
      break;
    case Kind::date:
    case Kind::time:
    case Kind::timestamp:
    case Kind::timestamptz:
      if (is_count) text = time_of_count(column, count, modes.time);
      std::ranges::replace(text, 'T', ' ');
      std::erase(text, 'Z');
      break;
    default:
      break;
  }
  return cell_of_plain(column, text);
}

}  // namespace detoast::mysql
