#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace detoast::postgres {

bool is_ascii(std::string_view text);

/// An encoding of one byte for each character, in which some bytes stand for none. Postgres stores those bytes, but
/// fails a whole query or stream when it has to convert one. So the texts are taken as they are, and converted here.
class CodePage {
 public:
  /// Null for any other encoding. It lives as long as the process.
  static const CodePage* of(std::string_view server_encoding);

  /// A byte without a character becomes 0xFF, which is no UTF-8, and its two hexadecimal digits.
  std::string to_utf8(std::string_view text) const;
  /// The reverse. Nothing if the encoding lacks a character.
  std::optional<std::string> from_utf8(std::string_view text) const;

 private:
  /// For the bytes from 0x80 on.
  std::array<std::string, 128> characters_;
  std::map<std::string, char, std::less<>> bytes_;
};

}  // namespace detoast::postgres
