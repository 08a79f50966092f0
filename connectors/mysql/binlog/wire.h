// The forms of numbers and compressed bytes in a binlog.
#pragma once

#include "processor/base/bytes.h"

namespace detoast::mysql {

/// The most that a server puts into one event.
inline constexpr std::size_t max_event_bytes = (std::size_t{1} << 30U) + (std::size_t{1} << 20U);

inline ByteReader event_reader(std::string_view bytes) { return {bytes, "an event of the binlog"}; }

/// A number of up to eight bytes, with the lowest first.
inline std::uint64_t little(ByteReader& reader, std::size_t size) {
  const std::string_view bytes = reader.take(size);
  std::uint64_t value = 0;
  for (std::size_t i = size; i-- > 0;) value = value << 8U | static_cast<std::uint8_t>(bytes[i]);
  return value;
}

inline std::uint64_t big(ByteReader& reader, std::size_t size) {
  std::uint64_t value = 0;
  for (const char byte : reader.take(size)) value = value << 8U | static_cast<std::uint8_t>(byte);
  return value;
}

/// A number whose first byte is the number itself, or says how many follow.
inline std::uint64_t packed(ByteReader& reader) {
  const std::uint8_t first = reader.u8();
  if (first == 251 || first == 255) reader.fail();
  return first < 251 ? first : little(reader, first == 252 ? 2 : first == 253 ? 3 : 8);
}

inline bool has_bit(std::string_view bitmap, std::size_t index) {
  return (static_cast<std::uint8_t>(bitmap[index / 8]) >> (index % 8) & 1U) != 0;
}

/// For the events and the columns that MariaDB has compressed.
std::string inflated(std::string_view bytes);

}  // namespace detoast::mysql
