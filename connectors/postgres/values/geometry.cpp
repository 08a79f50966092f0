#include "connectors/postgres/values/geometry.h"

#include <bit>
#include <charconv>
#include <span>
#include <vector>

#include "connectors/postgres/client/text_cursor.h"
#include "connectors/postgres/values/numbers.h"
#include "processor/base/bytes.h"

namespace detoast::postgres {
namespace {

using Numbers = std::vector<std::string_view>;

enum class Shape : std::uint8_t { point = 1, line_string = 2, polygon = 3 };

Numbers read_numbers(std::string_view text) {
  Numbers numbers;
  for (TextCursor cursor(text); !cursor.empty();) {
    const std::string_view number = cursor.until("()[]{}<>,");
    if (!number.empty()) numbers.push_back(number);
    const char punctuation = cursor.peek();
    cursor.skip({&punctuation, 1});
  }
  return numbers;
}

void append_wkb(std::string& out, Shape shape, std::span<const std::string_view> coordinates) {
  std::string wkb = "\x01";
  put_little_endian(wkb, static_cast<std::uint32_t>(shape));
  if (shape == Shape::polygon) put_little_endian(wkb, std::uint32_t{1});
  if (shape != Shape::point) put_little_endian(wkb, static_cast<std::uint32_t>(coordinates.size() / 2));
  for (const std::string_view text : coordinates) {
    double value = 0;
    if (std::from_chars(text.data(), text.data() + text.size(), value).ec != std::errc{}) TextCursor::fail();
    put_little_endian(wkb, std::bit_cast<std::uint64_t>(value));
  }
  append_base64(out += R"("wkb":")", wkb);
  out += R"(","srid":null)";
}

void append_point(std::string& out, const Numbers& numbers) {
  append_floating(out += R"({"x":)", numbers[0]);
  append_floating(out += R"(,"y":)", numbers[1]);
  append_wkb(out += ',', Shape::point, std::span(numbers).first(2));
  out += '}';
}

void append_figure(std::string& out, std::string_view type_name, Numbers n, bool is_closed) {
  if (type_name == "box" && n.size() == 4) n = {n[0], n[1], n[0], n[3], n[2], n[3], n[2], n[1], n[0], n[1]};
  const bool is_area = type_name == "box" || type_name == "polygon";
  if (is_area && (n[0] != n[n.size() - 2] || n[1] != n.back())) n.insert(n.end(), {n[0], n[1]});
  append_wkb(out += '{', is_area ? Shape::polygon : Shape::line_string, n);
  out.append(R"(,"extensions":{"type":")").append(type_name);
  if (type_name == "path") out.append(R"(","closed":")").append(is_closed ? "true" : "false");
  out += R"("}})";
}

}  // namespace

void append_geometry(std::string& out, std::string_view type_name, std::string_view text) {
  Numbers numbers = read_numbers(text);
  const bool has_three = type_name == "circle" || type_name == "line";
  if (has_three ? numbers.size() != 3 : numbers.empty() || numbers.size() % 2 != 0) TextCursor::fail();
  if (type_name == "point") return append_point(out, numbers);
  if (!has_three) return append_figure(out, type_name, std::move(numbers), text.starts_with('('));
  if (type_name == "circle") {
    append_point(out += R"({"center":)", numbers);
    append_floating(out += R"(,"radius":)", numbers[2]);
  } else {
    append_floating(out += R"({"a":)", numbers[0]);
    append_floating(out += R"(,"b":)", numbers[1]);
    append_floating(out += R"(,"c":)", numbers[2]);
  }
  out += '}';
}

// It starts with its byte order and its type, in which a bit says that the SRID follows.
void append_postgis(std::string& out, std::string_view type_name, std::string_view text) {
  constexpr std::uint32_t has_srid = 0x2000'0000;
  std::string wkb;
  if (!decode_hex(text, wkb)) TextCursor::fail();
  ByteReader reader(wkb, "a PostGIS value");
  const bool is_little_endian = reader.u8() == 1;
  const auto word = [&] { return is_little_endian ? from_little_endian<std::uint32_t>(reader.take(4)) : reader.u32(); };
  append_base64(out += R"({"wkb":")", wkb);
  out += R"(","srid":)";
  out += (word() & has_srid) != 0 ? std::to_string(static_cast<std::int32_t>(word())) : "null";
  out += type_name == "geometry" ? R"(,"extensions":null})" : "}";
}

std::string empty_postgis_json(std::string_view type_name) {
  std::string json;
  append_postgis(json, type_name, "010700000000000000");
  return json;
}

}  // namespace detoast::postgres
