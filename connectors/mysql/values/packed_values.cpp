#include "connectors/mysql/values/packed_values.h"

#include <fmt/compile.h>

#include <array>
#include <utility>

#include "connectors/mysql/binlog/wire.h"

namespace detoast::mysql {
namespace {

std::uint64_t size_of(std::int64_t number) {
  return number < 0 ? 0 - static_cast<std::uint64_t>(number) : static_cast<std::uint64_t>(number);
}

void append_clock(std::string& out, std::uint64_t hours, std::uint64_t number) {
  fmt::format_to(std::back_inserter(out), FMT_COMPILE("{:02}:{:02}:{:02}.{:06}"), hours, number >> 30U & 63U,
                 number >> 24U & 63U, number & 0xFFFFFFU);
}

}  // namespace

// Groups of nine digits take four bytes. The first bit is set for a positive number, and a negative one is inverted.
void append_packed_decimal(std::string& out, ByteReader& reader, unsigned precision, unsigned scale) {
  static constexpr std::array<std::size_t, 10> bytes_for{0, 1, 1, 2, 2, 3, 3, 4, 4, 4};
  if (scale > precision) reader.fail();
  const bool is_negative = ByteReader(reader).u8() < 0x80;
  bool is_first = true;
  std::string digits = "0";
  const auto take_group = [&](unsigned count) {
    if (count == 0) return;
    const std::size_t bits = 8 * bytes_for.at(count);
    std::uint64_t group = big(reader, bits / 8);
    if (std::exchange(is_first, false)) group ^= std::uint64_t{1} << (bits - 1);
    if (is_negative) group ^= (std::uint64_t{1} << bits) - 1;
    const fmt::format_int text(group);
    if (text.size() > count) reader.fail();
    digits.append(count - text.size(), '0').append(text.data(), text.size());
  };
  const unsigned whole = precision - scale;
  take_group(whole % 9);
  for (unsigned i = 0; i < whole / 9 + scale / 9; ++i) take_group(9);
  take_group(scale % 9);

  const std::size_t first = digits.find_first_not_of('0');
  if (is_negative && first != std::string::npos) out += '-';
  const std::size_t start = std::min<std::size_t>(first, whole);
  out.append(digits, start, whole + 1 - start);
  if (scale > 0) out.append(".").append(digits, whole + 1);
}

void append_packed_time(std::string& out, std::int64_t number) {
  if (number < 0) out += '-';
  append_clock(out, size_of(number) >> 36U & 1023U, size_of(number));
}

void append_packed_datetime(std::string& out, std::int64_t number) {
  const std::uint64_t bits = size_of(number);
  const std::uint64_t months = bits >> 46U;
  fmt::format_to(std::back_inserter(out), FMT_COMPILE("{:04}-{:02}-{:02} "), months / 13, months % 13,
                 bits >> 41U & 31U);
  append_clock(out, bits >> 36U & 31U, bits);
}

}  // namespace detoast::mysql
