#pragma once

#include <bit>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "detoast/error.h"

namespace detoast {

/// A bounds-checked cursor over wire or stored bytes. Fixed-width integers are big-endian. Views point into the input.
class ByteReader {
 public:
  /// `what` names the bytes in the error that a read past the end throws.
  ByteReader(std::string_view bytes, const char* what, ErrorKind kind = ErrorKind::failed)
      : rest_(bytes), what_(what), kind_(kind) {}

  bool empty() const { return rest_.empty(); }
  std::string_view rest() const { return rest_; }

  std::string_view take(std::uint64_t size) {
    if (size > rest_.size()) fail();
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return taken;
  }

  std::uint8_t u8() { return static_cast<std::uint8_t>(take(1)[0]); }
  std::uint16_t u16() { return static_cast<std::uint16_t>(fixed(2)); }
  std::uint32_t u32() { return static_cast<std::uint32_t>(fixed(4)); }
  std::uint64_t u64() { return fixed(8); }

  std::uint64_t varint() {
    std::uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
      const std::uint8_t byte = u8();
      value |= std::uint64_t{byte & 0x7FU} << shift;
      if (byte < 0x80) return value;
    }
    fail();
  }
  std::uint32_t varint32() { return static_cast<std::uint32_t>(varint()); }
  std::int64_t signed_varint() { return static_cast<std::int64_t>(varint()); }

  /// A number of elements, each of which takes at least one of the remaining bytes.
  std::size_t count() {
    const std::uint64_t value = varint();
    if (value > rest_.size()) fail();
    return value;
  }

  std::string_view text() { return take(varint()); }

  std::vector<std::string> texts() {
    std::vector<std::string> all(count());
    for (std::string& one : all) one = text();
    return all;
  }

  std::string_view c_string() {
    const std::string_view taken = take(rest_.find('\0'));
    take(1);
    return taken;
  }

  /// Reads the byte with which a stored format begins. Throws if a newer detoast has written another.
  void expect_version(std::uint8_t version);

  [[noreturn]] void fail() const;

 private:
  std::uint64_t fixed(std::size_t size) {
    std::uint64_t value = 0;
    for (const char byte : take(size)) value = value << 8U | static_cast<std::uint8_t>(byte);
    return value;
  }

  std::string_view rest_;
  const char* what_;
  ErrorKind kind_;
};

inline void put_u64(std::string& out, std::uint64_t value) {
  for (int shift = 56; shift >= 0; shift -= 8) out.push_back(static_cast<char>(value >> shift));
}

template <class Unsigned>
void put_little_endian(std::string& out, Unsigned value) {
  for (std::size_t i = 0; i < sizeof value; ++i) out.push_back(static_cast<char>(value >> (8 * i)));
}

/// `bytes` must be as many as the number has.
template <class Number>
Number from_little_endian(std::string_view bytes) {
  std::conditional_t<sizeof(Number) == 4, std::uint32_t, std::uint64_t> bits = 0;
  for (std::size_t i = sizeof bits; i-- > 0;) bits = bits << 8U | static_cast<std::uint8_t>(bytes[i]);
  return std::bit_cast<Number>(bits);
}

inline void put_varint(std::string& out, std::uint64_t value) {
  for (; value >= 0x80; value >>= 7U) out.push_back(static_cast<char>(value | 0x80U));
  out.push_back(static_cast<char>(value));
}

/// Negative values take ten bytes.
inline void put_signed_varint(std::string& out, std::int64_t value) {
  put_varint(out, static_cast<std::uint64_t>(value));
}

inline void put_text(std::string& out, std::string_view text) {
  put_varint(out, text.size());
  out.append(text);
}

template <class Texts>
void put_texts(std::string& out, const Texts& texts) {
  put_varint(out, texts.size());
  for (const std::string& text : texts) put_text(out, text);
}

void append_base64(std::string& out, std::string_view bytes);
void append_hex(std::string& out, std::string_view bytes);
/// Replace `out` with the decoded bytes. They return false if the text is malformed.
bool decode_base64(std::string_view text, std::string& out);
bool decode_hex(std::string_view text, std::string& out);

}  // namespace detoast
