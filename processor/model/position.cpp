#include "processor/model/position.h"

#include <fmt/core.h>

#include <charconv>

#include "detoast/error.h"

namespace detoast {

std::string to_string(Lsn lsn) { return fmt::format("{:X}/{:X}", number(lsn) >> 32U, number(lsn) & 0xFFFFFFFFU); }

std::uint64_t log_number(std::string_view file, std::uint64_t offset) {
  const std::string_view digits = file.substr(file.rfind('.') + 1);
  std::uint64_t index = 0;
  std::from_chars(digits.data(), digits.data() + digits.size(), index);
  return (index << 40U) + offset;
}

std::string to_string(Position position) {
  return fmt::format("{} {}", to_string(Lsn{position.major}), position.minor);
}

Position parse_position(std::string_view text) {
  Position position;
  const std::size_t space = text.find(' ');
  if (space == std::string_view::npos ||
      std::from_chars(text.data() + space + 1, text.data() + text.size(), position.minor).ec != std::errc{}) {
    throw Error(ErrorKind::failed, "the position that the sink has stored is damaged");
  }
  position.major = number(parse_lsn(text.substr(0, space)));
  return position;
}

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
