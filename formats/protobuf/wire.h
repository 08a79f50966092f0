#pragma once

// Protobuf's encoding. A message is fields in any order, each a tag and a payload:
//
//   tag      varint of number * 8 + wire type
//   payload  varint | 8 bytes | length:varint bytes | 4 bytes

#include <string>
#include <string_view>

#include "formats/protobuf/schema.h"
#include "processor/base/bytes.h"

namespace detoast::protobuf {

enum class Wire : std::uint8_t { varint = 0, fixed64 = 1, sized = 2, fixed32 = 5 };

constexpr Wire wire_of(Kind kind) {
  if (kind == Kind::string || kind == Kind::bytes || kind == Kind::message) return Wire::sized;
  if (kind == Kind::float64 || kind == Kind::fixed64 || kind == Kind::sfixed64) return Wire::fixed64;
  return kind == Kind::float32 || kind == Kind::fixed32 || kind == Kind::sfixed32 ? Wire::fixed32 : Wire::varint;
}

/// Walks a message. Anything that does not fit throws ErrorKind::input, with no part of the bytes.
class Reader {
 public:
  struct Entry {
    std::uint32_t number;
    Wire wire;
    /// Without its length.
    std::string_view payload;
    /// With its tag.
    std::string_view whole;
  };

  explicit Reader(std::string_view message) : bytes_(message, "the Protobuf body", ErrorKind::input) {}

  bool empty() const { return bytes_.empty(); }
  Entry next() {
    const char* const start = bytes_.rest().data();
    const std::uint32_t tag = bytes_.varint32();
    const Wire wire{static_cast<std::uint8_t>(tag & 7U)};
    const std::string_view taken = payload(wire);
    return {tag >> 3U, wire, taken, {start, bytes_.rest().data()}};
  }
  std::string_view payload(Wire wire) {
    if (wire == Wire::sized) return bytes_.text();
    if (wire == Wire::fixed64 || wire == Wire::fixed32) return bytes_.take(wire == Wire::fixed64 ? 8 : 4);
    if (wire != Wire::varint) fail();
    const char* const start = bytes_.rest().data();
    bytes_.varint();
    return {start, bytes_.rest().data()};
  }
  [[noreturn]] void fail() const { bytes_.fail(); }

 private:
  ByteReader bytes_;
};

inline void put_tag(std::string& out, std::uint32_t number, Wire wire) {
  put_varint(out, std::uint64_t{number} << 3U | static_cast<std::uint8_t>(wire));
}

/// What follows is the message's payload, until close_message() gets the place that this returns.
inline std::size_t open_message(std::string& out, const Field& field) {
  put_tag(out, field.number, Wire::sized);
  out += '\0';
  return out.size();
}

inline void close_message(std::string& out, std::size_t start) {
  std::string length;
  put_varint(length, out.size() - start);
  length.size() == 1 ? void(out[start - 1] = length[0]) : void(out.replace(start - 1, 1, length));
}

// A field's value, apart from its number, is its payload. That of a repeated field is the payloads of its elements,
// each as put_text() writes it, whether or not they were packed.

/// Adds an entry of the field to its value. Throws ErrorKind::input if its wire type is not the field's.
void add_to_value(std::string& value, const Reader::Entry& entry, const Field& field);
/// Appends the entries of a field that has this value.
void append_field(std::string& out, std::string_view value, const Field& field);
/// The value of a field that is absent, and has no null.
std::string_view default_value(const Field& field);
/// That of an integer, a boolean or an enum.
std::int64_t integer_of(std::string_view payload, Kind kind);

}  // namespace detoast::protobuf
