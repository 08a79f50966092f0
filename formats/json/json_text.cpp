#include "formats/json/json_text.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>
#include <cstring>

namespace detoast {
namespace {

constexpr std::string_view escape_letters = "\"\\/bfnrt";
constexpr std::string_view escaped_bytes = "\"\\/\b\f\n\r\t";

bool needs_escape(char c) { return static_cast<unsigned char>(c) < 0x20 || c == '"' || c == '\\'; }

/// The length of the prefix that needs no escaping.
std::size_t plain_prefix(std::string_view text) {
  constexpr std::size_t block = 32;
  std::size_t at = 0;
  // A fixed-size loop without an early exit is one that compilers turn into vector instructions.
  for (; at + block <= text.size(); at += block) {
    unsigned char any = 0;
    for (std::size_t i = 0; i < block; ++i) any |= static_cast<unsigned char>(needs_escape(text[at + i]));
    if (any != 0) break;
  }
  while (at < text.size() && !needs_escape(text[at])) ++at;
  return at;
}

bool read_code_unit(std::string_view text, std::uint32_t& unit) {
  return text.size() >= 6 && text.starts_with("\\u") &&
         std::from_chars(text.data() + 2, text.data() + 6, unit, 16).ptr == text.data() + 6;
}

/// One escape sequence, decoded.
struct Escape {
  explicit Escape(std::string_view text) {
    std::uint32_t code = 0;
    if (!read_code_unit(text, code)) {
      bytes[0] = escaped_bytes[escape_letters.find(text[1])];
      return;
    }
    source_size = 6;
    std::uint32_t low = 0;
    if (code >> 10U == 0x36 && read_code_unit(text.substr(6), low) && low >> 10U == 0x37) {
      code = 0x10000 + ((code & 0x3FFU) << 10U) + (low & 0x3FFU);
      source_size = 12;
    }
    size = code < 0x80 ? 1 : code < 0x800 ? 2 : code < 0x10000 ? 3 : 4;
    for (std::size_t i = size - 1; i > 0; --i, code >>= 6U) bytes[i] = static_cast<char>(0x80U | (code & 0x3FU));
    bytes[0] = static_cast<char>(size == 1 ? code : (0xF00U >> size) | code);
  }

  std::array<char, 4> bytes{};
  std::size_t size = 1;
  std::size_t source_size = 2;
};

bool is_self_escape(char letter) { return letter == '"' || letter == '\\'; }

}  // namespace

std::string_view trim_json_space(std::string_view text) {
  while (!text.empty() && is_json_space(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_json_space(text.back())) text.remove_suffix(1);
  return text;
}

bool is_json_number(std::string_view text) {
  std::size_t at = 0;
  const auto take = [&](char a, char b) {
    const bool found = at < text.size() && (text[at] == a || text[at] == b);
    at += found ? 1 : 0;
    return found;
  };
  const auto take_digits = [&] {
    const std::size_t start = at;
    while (at < text.size() && is_digit(text[at])) ++at;
    return at > start;
  };
  take('-', '-');
  if (!take('0', '0') && !take_digits()) return false;
  if (take('.', '.') && !take_digits()) return false;
  if (take('e', 'E')) {
    take('+', '-');
    if (!take_digits()) return false;
  }
  return at == text.size();
}

void append_escaped(std::string& out, std::string_view text) {
  for (;;) {
    const std::size_t plain = plain_prefix(text);
    out.append(text.substr(0, plain));
    if (plain == text.size()) return;
    const char c = text[plain];
    text.remove_prefix(plain + 1);
    out += '\\';
    if (const std::size_t index = escaped_bytes.find(c); index != std::string_view::npos) {
      out += escape_letters[index];
    } else {
      out.append(c < 0x10 ? "u000" : "u001") += "0123456789ABCDEF"[c & 15];
    }
  }
}

void append_json_string(std::string& out, std::string_view text) {
  out += '"';
  append_escaped(out, text);
  out += '"';
}

std::string json_string(std::string_view text) {
  std::string out;
  append_json_string(out, text);
  return out;
}

bool has_valid_escapes(std::string_view inside) {
  for (std::size_t at = inside.find('\\'); at != std::string_view::npos; at = inside.find('\\', at + 2)) {
    if (at + 1 == inside.size()) return false;
    const char letter = inside[at + 1];
    std::uint32_t unit = 0;
    if (is_self_escape(letter)) continue;
    if (escape_letters.find(letter) == std::string_view::npos && !read_code_unit(inside.substr(at), unit)) return false;
  }
  return true;
}

std::size_t unescape(std::string_view inside, char* out) {
  const char* const start = out;
  for (;;) {
    const std::size_t plain = std::min(inside.find('\\'), inside.size());
    out = std::copy_n(inside.data(), plain, out);
    inside.remove_prefix(plain);
    if (inside.empty()) return static_cast<std::size_t>(out - start);
    if (is_self_escape(inside[1])) {
      *out++ = inside[1];
      inside.remove_prefix(2);
      continue;
    }
    const Escape escape(inside);
    out = std::copy_n(escape.bytes.data(), escape.size, out);
    inside.remove_prefix(escape.source_size);
  }
}

std::string unescaped(std::string_view inside) {
  std::string out(inside.size(), '\0');
  out.resize(unescape(inside, out.data()));
  return out;
}

std::size_t escaped_size(std::string_view inside, std::size_t decoded_size) {
  for (std::size_t at = 0;;) {
    const std::size_t plain = inside.substr(at, decoded_size).find('\\');
    if (plain == std::string_view::npos) return at + decoded_size;
    const Escape escape(inside.substr(at + plain));
    at += plain + escape.source_size;
    decoded_size -= std::min(decoded_size, plain + escape.size);
  }
}

void append_canonical(std::string& out, std::string_view json) {
  for (std::size_t at = 0; at < json.size(); ++at) {
    if (json[at] != '"') {
      if (!is_json_space(json[at])) out += json[at];
      continue;
    }
    const std::size_t start = at++;
    bool escapes = false;
    for (; json[at] != '"'; ++at) {
      if (json[at] != '\\') continue;
      escapes = true;
      ++at;
    }
    if (escapes) {
      append_json_string(out, unescaped(json.substr(start + 1, at - start - 1)));
    } else {
      out.append(json.substr(start, at - start + 1));
    }
  }
}

}  // namespace detoast
