#include "processor/position.h"

#include <fmt/core.h>

#include <charconv>

#include "detoast/error.h"

namespace detoast {

std::string to_string(Lsn lsn) { return fmt::format("{:X}/{:X}", number(lsn) >> 32U, number(lsn) & 0xFFFFFFFFU); }

Lsn parse_lsn(std::string_view text) {
  const char* end = text.data() + text.size();
  std::uint32_t high = 0;
  std::uint32_t low = 0;
  const auto first = std::from_chars(text.data(), end, high, 16);
  if (first.ec != std::errc{} || first.ptr == end || *first.ptr != '/' ||
      std::from_chars(first.ptr + 1, end, low, 16).ec != std::errc{}) {
    throw Error(ErrorKind::failed, fmt::format("\"{}\" is not an LSN", text));
  }
  return Lsn{std::uint64_t{high} << 32U | low};
}

}  // namespace detoast
