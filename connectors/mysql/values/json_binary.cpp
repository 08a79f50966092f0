//   value       type(1) data
//   container   count size [key-offset key-size(2)]... [type(1) offset-or-value]... keys values
//
// A container's numbers have two bytes or, in a large one, four. Its offsets count from its start.
#include "connectors/mysql/values/json_binary.h"

#include <fmt/core.h>

#include <array>
#include <charconv>
#include <cmath>
#include <utility>

#include "connectors/mysql/binlog/table_map.h"
#include "connectors/mysql/binlog/wire.h"
#include "connectors/mysql/values/packed_values.h"
#include "formats/json/json_text.h"

namespace detoast::mysql {
namespace {

enum class BinaryType : std::uint8_t {
  small_object,
  large_object,
  small_array,
  large_array,
  literal,
  int16,
  uint16,
  int32,
  uint32,
  int64,
  uint64,
  float64,
  string,
  opaque = 15,
};

void append_double(std::string& out, double value) {
  std::array<char, 48> buffer{};
  const auto print = [&](std::chars_format format) {
    return std::string_view(buffer.data(),
                            std::to_chars(buffer.data(), buffer.data() + buffer.size(), value, format).ptr);
  };
  const std::string_view scientific = print(std::chars_format::scientific);
  const std::string mantissa(scientific.substr(0, scientific.find('e')));
  const int exponent = std::stoi(std::string(scientific.substr(mantissa.size() + 1)));
  const auto digits = std::ranges::count_if(mantissa, is_digit);
  if (exponent < -15 || (exponent >= 15 && digits <= exponent + 1))
    return void(out += fmt::format("{}e{}", mantissa, exponent));
  const std::string_view fixed = print(std::chars_format::fixed);
  out.append(fixed).append(fixed.find('.') == std::string_view::npos ? ".0" : "");
}

void append_opaque(std::string& out, std::uint8_t sql_type, std::string_view bytes) {
  ByteReader reader = event_reader(bytes);
  const WireType type{sql_type};
  if (type == WireType::decimal) {
    const unsigned precision = reader.u8();
    return append_packed_decimal(out, reader, precision, reader.u8());
  }
  out += '"';
  if (type == WireType::old_time) {
    append_packed_time(out, static_cast<std::int64_t>(little(reader, 8)));
  } else if (type == WireType::date || type == WireType::old_datetime || type == WireType::old_timestamp) {
    append_packed_datetime(out, static_cast<std::int64_t>(little(reader, 8)));
    if (type == WireType::date) out.erase(out.rfind(' '));
  } else {
    constexpr std::size_t bytes_in_a_line = 57;
    out += fmt::format("base64:type{}:", sql_type);
    for (std::size_t at = 0; at < bytes.size(); at += bytes_in_a_line)
      append_base64(out += at > 0 ? "\\n" : "", bytes.substr(at, bytes_in_a_line));
  }
  out += '"';
}

class JsonPrinter {
 public:
  // Offsets can point at the same bytes again and again, which no server's do.
  JsonPrinter(std::string& out, std::size_t size) : out_(out), limit_(out.size() + 16 * size + 256) {}

  void print(BinaryType type, std::string_view data, int depth) {
    using enum BinaryType;
    ByteReader reader = event_reader(data);
    constexpr int max_depth = 128;
    if (depth > max_depth || out_.size() > limit_) reader.fail();
    switch (type) {
      case small_object:
      case large_object:
      case small_array:
      case large_array:
        return print_container(type <= large_object, type == large_object || type == large_array ? 4 : 2, data, depth);
      case literal:
        return void(out_ += std::array{"null", "true", "false"}.at(reader.u8() % 3));
      case int16:
        return append_number(out_, static_cast<std::int16_t>(little(reader, 2)));
      case int32:
        return append_number(out_, static_cast<std::int32_t>(little(reader, 4)));
      case int64:
        return append_number(out_, static_cast<std::int64_t>(little(reader, 8)));
      case uint16:
      case uint32:
      case uint64:
        return append_number(out_, little(reader, type == uint16 ? 2 : type == uint32 ? 4 : 8));
      case float64:
        if (const auto value = from_little_endian<double>(reader.take(8)); std::isfinite(value))
          return append_double(out_, value);
        break;
      case string:
        return append_json_quoted(out_, reader.text());
      case opaque:
        const std::uint8_t sql_type = reader.u8();
        return append_opaque(out_, sql_type, reader.text());
    }
    reader.fail();
  }

 private:
  void print_container(bool is_object, std::size_t width, std::string_view data, int depth) {
    ByteReader entries = event_reader(data);
    const std::uint64_t count = little(entries, width);
    data = event_reader(data).take(little(entries, width));
    const auto at = [&](std::uint64_t offset) {
      ByteReader reader = event_reader(data);
      reader.take(offset);
      return reader;
    };
    ByteReader keys = event_reader(entries.take(is_object ? count * (width + 2) : 0));
    out_ += is_object ? '{' : '[';
    for (std::uint64_t i = 0; i < count; ++i) {
      if (i > 0) out_ += ", ";
      if (is_object) {
        ByteReader key = at(little(keys, width));
        append_json_quoted(out_, key.take(little(keys, 2)));
        out_ += ": ";
      }
      const BinaryType type{entries.u8()};
      const bool is_inline =
          type >= BinaryType::literal && type <= (width == 4 ? BinaryType::uint32 : BinaryType::uint16);
      print(type, is_inline ? entries.take(width) : at(little(entries, width)).rest(), depth + 1);
    }
    out_ += is_object ? '}' : ']';
  }

  std::string& out_;
  const std::size_t limit_;
};

}  // namespace

void append_json_quoted(std::string& out, std::string_view text) {
  static constexpr std::string_view special = "\"\\\b\f\n\r\t";
  static constexpr std::string_view letters = "\"\\bfnrt";
  out += '"';
  for (const char* at = text.begin();; ++at) {
    const char* const plain = std::exchange(
        at, std::find_if(at, text.end(), [](unsigned char c) { return c < ' ' || c == '"' || c == '\\'; }));
    out.append(plain, at);
    if (at == text.end()) break;
    const std::size_t index = special.find(*at);
    out += index != std::string_view::npos ? std::string{'\\', letters[index]} : fmt::format("\\u{:04x}", int{*at});
  }
  out += '"';
}

// A NOT NULL column can be left with no bytes, which a query gives as null.
void append_json_text(std::string& out, std::string_view binary) {
  if (binary.empty()) return void(out += "null");
  JsonPrinter(out, binary.size()).print(static_cast<BinaryType>(binary[0]), binary.substr(1), 0);
}

}  // namespace detoast::mysql
