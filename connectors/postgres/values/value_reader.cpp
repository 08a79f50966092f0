#include "connectors/postgres/values/value_reader.h"

#include <charconv>

#include "connectors/postgres/client/text_cursor.h"
#include "connectors/postgres/values/numbers.h"
#include "connectors/postgres/values/temporal.h"
#include "processor/base/bytes.h"

namespace detoast::postgres {
namespace {

template <class Number>
Number parse_number(std::string_view text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc{} || end != text.data() + text.size()) TextCursor::fail();
  return number;
}

class TextValueReader final : public ValueReader {
 public:
  Value read(const ColumnType& type, std::string_view text, Arena& arena) const override {
    switch (type.kind) {
      case ColumnType::Kind::text:
      case ColumnType::Kind::uuid:
        return {Value::Text{text}};
      case ColumnType::Kind::boolean:
        return {text == "t"};
      case ColumnType::Kind::integer:
        return {parse_number<std::int64_t>(text)};
      case ColumnType::Kind::floating:
        return {type.bits == 32 ? parse_number<float>(text) : parse_number<double>(text)};
      case ColumnType::Kind::numeric:
        if (!is_not_finite(text)) return {Value::Decimal{text}};
        break;
      case ColumnType::Kind::money:
        return {Value::Decimal{arena.copy(money_text(text))}};
      case ColumnType::Kind::bytea: {
        std::string bytes;
        if (!text.starts_with("\\x") || !decode_hex(text.substr(2), bytes)) TextCursor::fail();
        return {Value::Bytes{arena.copy(bytes)}};
      }
      case ColumnType::Kind::date:
        if (const auto days = parse_date(text)) return {Value::Date{*days}};
        break;
      case ColumnType::Kind::time:
        return {Value::Time{parse_time(text)}};
      case ColumnType::Kind::timestamp:
      case ColumnType::Kind::timestamptz:
        if (const auto micros = parse_timestamp(text)) return {Value::Timestamp{*micros}};
        break;
      case ColumnType::Kind::vector:
        return {read_vector(text)};
      case ColumnType::Kind::array:
        // Any other start is that of further dimensions, or of a lower bound other than one.
        if (text.starts_with('{') && !text.starts_with("{{")) return {read_array(*type.element, text, arena)};
        break;
      default:
        break;
    }
    return {Value::SourceText{text}};
  }

 private:
  static Value::List read_vector(std::string_view text) {
    Value::List list;
    TextCursor cursor(text);
    cursor.expect("[");
    do {
      list.emplace_back().form = static_cast<double>(parse_number<float>(cursor.until(",]")));
    } while (cursor.skip(","));
    cursor.expect("]");
    return list;
  }

  Value::List read_array(const ColumnType& element, std::string_view text, Arena& arena) const {
    Value::List list;
    TextCursor cursor(text.substr(1));
    if (cursor.skip("}")) return list;
    const std::string stops{element.delimiter, '}'};
    std::string unquoted;
    do {
      if (cursor.peek() == '"') {
        cursor.quoted(unquoted);
        list.push_back(read(element, arena.copy(unquoted), arena));
      } else if (const std::string_view plain = cursor.until(stops); plain == "NULL") {
        list.emplace_back();
      } else {
        list.push_back(read(element, plain, arena));
      }
    } while (cursor.skip({&element.delimiter, 1}));
    cursor.expect("}");
    return list;
  }
};

}  // namespace

const ValueReader& value_reader() {
  static const TextValueReader reader;
  return reader;
}

}  // namespace detoast::postgres
