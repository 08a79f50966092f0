#include "connectors/mysql/values/cell_forms.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "connectors/mysql/binlog/wire.h"

namespace detoast::mysql {
namespace {

// In the last byte of EWKB's type. MySQL stores every geometry little-endian.
constexpr char has_srid = 0x20;
constexpr std::size_t wkb_header_bytes = 5;

}  // namespace

void append_bit_digits(std::string& out, std::string_view bytes, unsigned count) {
  ByteReader reader = event_reader(bytes);
  const std::uint64_t number = big(reader, bytes.size());
  for (unsigned bit = std::min(count, 64U); bit-- > 0;) out += (number >> bit & 1U) != 0 ? '1' : '0';
}

// A column that is NOT NULL can be left with no bytes at all.
void append_ewkb(std::string& out, std::string_view bytes) {
  if (bytes.empty()) return;
  ByteReader reader = event_reader(bytes);
  const std::string_view srid = reader.take(4);
  std::string header(reader.take(wkb_header_bytes));
  if (srid.find_first_not_of('\0') != std::string_view::npos) {
    header.back() = has_srid;
    header += srid;
  }
  const auto start = std::ssize(out);
  append_hex(out, header);
  append_hex(out, reader.rest());
  std::transform(out.begin() + start, out.end(), out.begin() + start,
                 [](char c) { return static_cast<char>(std::toupper(c)); });
}

std::string geometry_bytes(std::string_view ewkb) {
  std::string bytes;
  if (!decode_hex(ewkb, bytes)) bytes.clear();
  ByteReader reader(bytes, "a geometry");
  std::string header(reader.take(wkb_header_bytes));
  const std::string srid(std::exchange(header.back(), '\0') == has_srid ? reader.take(4)
                                                                        : std::string_view("\0\0\0\0", 4));
  return srid + header.append(reader.rest());
}

void append_vector_text(std::string& out, std::string_view bytes) {
  out += '[';
  for (ByteReader reader = event_reader(bytes); !reader.empty();)
    fmt::format_to(std::back_inserter(out), "{}{}", out.back() == '[' ? "" : ",",
                   from_little_endian<float>(reader.take(4)));
  out += ']';
}

std::string_view without_idle_zeros(std::string_view time) {
  const std::size_t point = time.find('.');
  if (point == std::string_view::npos) return time;
  const std::size_t last = time.find_last_not_of('0');
  return time.substr(0, last == point ? point : last + 1);
}

}  // namespace detoast::mysql
