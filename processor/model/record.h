#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "processor/model/batch.h"

namespace detoast {

/// A record as it goes to a topic or a record line.
struct Record {
  struct Header {
    std::string_view name;
    std::optional<std::string_view> value;
  };

  /// A text that belongs at an offset of the value, as the inside of a JSON string.
  struct LongText {
    std::size_t offset;
    std::string_view text;
  };

  std::string_view topic;
  std::optional<std::string_view> key;
  /// Absent for a tombstone.
  std::optional<std::string_view> value;
  /// What `value` lacks, in order. See RecordEncoder::leave_out_long_texts().
  std::vector<LongText> long_texts;
  std::vector<Header> headers;
  /// It goes to the first partition, whatever its key.
  bool is_pinned = false;
};

/// Makes records of items that did not arrive as records.
class RecordEncoder {
 public:
  virtual ~RecordEncoder() = default;

  /// The item's records, flags included, in order. They are valid until the next call.
  virtual std::span<const Record> encode(const Item& item) = 0;
  /// For a sink that can write a value in pieces, and so needs no copy of a long text.
  virtual void leave_out_long_texts() {}
};

}  // namespace detoast
