#pragma once

// Avro's binary encoding. It has no lengths or offsets of records, so a value's bytes can be replaced by themselves.

#include <cstdint>
#include <string>
#include <string_view>

#include "formats/avro/schema.h"
#include "processor/base/bytes.h"

namespace detoast::avro {

inline void put_long(std::string& out, std::int64_t value) {
  put_varint(out, static_cast<std::uint64_t>(value) << 1U ^ static_cast<std::uint64_t>(value >> 63));
}

inline void put_bytes(std::string& out, std::string_view bytes) {
  put_long(out, std::ssize(bytes));
  out += bytes;
}

/// Walks a body. Anything that does not fit its schema throws ErrorKind::input, with no part of the body.
class Reader {
 public:
  explicit Reader(std::string_view body) : bytes_(body, "the Avro body", ErrorKind::input) {}

  const char* place() const { return bytes_.rest().data(); }
  std::string_view since(const char* start) const { return {start, place()}; }
  void expect_end() const;

  std::int64_t number() {
    const std::uint64_t zigzag = bytes_.varint();
    return static_cast<std::int64_t>(zigzag >> 1U ^ (0 - (zigzag & 1U)));
  }
  std::string_view take(std::size_t size) { return bytes_.take(size); }
  /// A string, or bytes.
  std::string_view text() { return bytes_.take(static_cast<std::uint64_t>(number())); }
  /// A union's branch, or an enum's symbol.
  std::size_t index(std::size_t count);
  /// How many items the next block of an array or a map has; zero at the end.
  std::uint64_t block(const Node& collection);
  /// Reads a column's union, if it has one, and returns false if it holds null.
  bool has_value(const Nullable& type) {
    return type.null_branch < 0 || index(2) != static_cast<std::size_t>(type.null_branch);
  }

  void skip(const Node& type);

 private:
  ByteReader bytes_;
};

}  // namespace detoast::avro
