// Iceberg's types, and the one form that their values have in this connector.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace detoast::iceberg {

enum class Primitive : std::uint8_t {
  boolean,
  int32,
  int64,
  float32,
  float64,
  decimal,
  date,
  time,
  timestamp,
  timestamptz,
  string,
  uuid,
  binary,
  other,  ///< One that is neither read nor written, such as a struct.
};

struct Type {
  bool operator==(const Type&) const = default;
  /// The size of each of its stored values or elements; zero if they differ.
  std::size_t stored_size() const {
    using enum Primitive;
    return primitive == boolean ? 1 : primitive == decimal || primitive == uuid ? 16 : primitive < string ? 8 : 0;
  }
  /// The fewest bytes that hold a decimal.
  std::size_t decimal_bytes() const {
    std::size_t bytes = 1;
    while (static_cast<double>(8 * bytes - 1) < precision * 3.3219280949) ++bytes;
    return bytes;
  }

  Primitive primitive = Primitive::other;
  int precision = 0, scale = 0;
  /// The values are lists of the primitive.
  bool is_list = false;
};

struct Field {
  int id = 0;
  std::string name;
  Type type;
  bool is_required = false;
  int element_id = 0;
  bool is_element_required = false;
};
using Fields = std::vector<Field>;

/// A value, or nothing for NULL. The bytes of two values of a primitive compare as the values do, and stay the same
/// when Iceberg promotes the type:
///
///   boolean                       a byte
///   int, long, date and times     eight bytes, big-endian, with the sign flipped
///   float, double                 eight bytes of a double, with the sign or all bits flipped
///   decimal                       sixteen bytes of its unscaled number, as for a long
///   string, uuid, binary          the bytes themselves
///   list                          for each element, its size plus one in four bytes, or zero for NULL, and its bytes
using Stored = std::optional<std::string_view>;
using Row = std::span<const Stored>;

template <class Unsigned>
void put_ordered(std::string& out, Unsigned bits) {
  std::array<char, sizeof bits> bytes{};
  for (std::size_t i = sizeof bits; i-- > 0; bits >>= 8U) bytes[i] = static_cast<char>(bits);
  out.append(bytes.data(), bytes.size());
}

template <class Unsigned>
Unsigned ordered_bits(std::string_view bytes) {
  Unsigned bits = 0;
  for (const char byte : bytes) bits = bits << 8U | static_cast<std::uint8_t>(byte);
  return bits;
}

__extension__ using Unscaled = __int128;
__extension__ using UnscaledBits = unsigned __int128;
inline constexpr std::uint64_t sign_bit = std::uint64_t{1} << 63U;

inline void put_long(std::string& out, std::int64_t value) {
  put_ordered(out, static_cast<std::uint64_t>(value) ^ sign_bit);
}
inline std::int64_t long_of(std::string_view stored) {
  return static_cast<std::int64_t>(ordered_bits<std::uint64_t>(stored) ^ sign_bit);
}

inline void put_double(std::string& out, double value) {
  const auto bits = std::bit_cast<std::uint64_t>(value);
  put_ordered(out, (bits & sign_bit) != 0 ? ~bits : bits | sign_bit);
}
inline double double_of(std::string_view stored) {
  const auto bits = ordered_bits<std::uint64_t>(stored);
  return std::bit_cast<double>((bits & sign_bit) != 0 ? bits ^ sign_bit : ~bits);
}

inline void put_unscaled(std::string& out, Unscaled value) {
  put_ordered(out, static_cast<UnscaledBits>(value) ^ UnscaledBits{1} << 127U);
}
inline Unscaled unscaled_of(std::string_view stored) {
  return static_cast<Unscaled>(ordered_bits<UnscaledBits>(stored) ^ UnscaledBits{1} << 127U);
}

/// Between a stored decimal and its two's complement in `size` bytes, or in the fewest if that is zero.
inline std::string twos_complement(std::string_view stored, std::size_t size) {
  std::string bytes(stored);
  bytes[0] = static_cast<char>(bytes[0] ^ 0x80);
  const auto is_idle = [&] { return bytes[0] == ((bytes[1] & 0x80) != 0 ? '\xFF' : '\0'); };
  while (size > 0 ? bytes.size() > size : bytes.size() > 1 && is_idle()) bytes.erase(0, 1);
  return bytes;
}
inline void put_twos_complement(std::string& out, std::string_view bytes) {
  UnscaledBits bits = !bytes.empty() && (bytes[0] & 0x80) != 0 ? ~UnscaledBits{0} : 0;
  for (const char byte : bytes) bits = bits << 8U | static_cast<std::uint8_t>(byte);
  put_unscaled(out, static_cast<Unscaled>(bits));
}

inline void put_element(std::string& list, Stored element) {
  put_ordered(list, static_cast<std::uint32_t>(element ? element->size() + 1 : 0));
  list += element.value_or("");
}
inline Stored take_element(std::string_view& list) {
  const auto size = ordered_bits<std::uint32_t>(list.substr(0, 4));
  const Stored element = size == 0 ? Stored() : list.substr(4, size - 1);
  list.remove_prefix(4 + element.value_or("").size());
  return element;
}

}  // namespace detoast::iceberg
