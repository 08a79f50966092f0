#pragma once

#include <cstdint>
#include <string_view>

#include "processor/model/batch.h"

namespace detoast {

/// One record of `enrich`'s input, with what is needed to write it again in the same shape.
struct Line : RawRecord {
  enum class Headers : std::uint8_t { no_room, object, flat_array };

  /// Its place among the records, which is also its place in the output.
  std::uint64_t sequence = 0;
  std::uint64_t number = 0;
  std::string_view text;
  /// True for a piece of an over-long line that has more to come.
  bool continues = false;
  /// True if it has waited, and comes from the spool.
  bool spooled = false;

  /// Where the value is a JSON string that holds the record: the inside of that string, and what it decodes to.
  std::string_view escaped_value;
  std::string_view decoded_value;

  Headers headers_form = Headers::no_room;
  /// The headers' JSON; empty, and just before the line's closing brace, if the line has none.
  std::string_view headers;
  /// The headers' entries, without flags from an earlier run.
  std::string_view other_headers;
  bool had_flags = false;

  static const Line& of(const Item& item) { return *static_cast<const Line*>(item.raw); }
};

}  // namespace detoast
