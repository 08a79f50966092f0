#pragma once

// From UTF-8 to the characters that Java counts, hashes and escapes.

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <string_view>

namespace detoast {

/// True for the first of the four bytes of a character above U+FFFF.
inline bool starts_astral(char byte) { return static_cast<unsigned char>(byte) >= 0xF0; }

/// Takes the first character off a text that is not empty, and returns its code.
inline std::uint32_t take_character(std::string_view& text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  const auto ones = static_cast<std::size_t>(std::countl_one(lead));
  const std::size_t size = std::clamp<std::size_t>(ones, 1, text.size());
  std::uint32_t code = lead & (0x7FU >> ones);
  for (const char byte : text.substr(1, size - 1)) code = code << 6U | (static_cast<unsigned char>(byte) & 0x3FU);
  text.remove_prefix(size);
  return code;
}

/// The two characters that Java has for one above U+FFFF.
inline std::array<std::uint32_t, 2> surrogates_of(std::uint32_t code) {
  return {0xD7C0 + (code >> 10U), 0xDC00 + (code & 0x3FFU)};
}

}  // namespace detoast
