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

  std::string_view topic;
  std::optional<std::string_view> key;
  /// Absent for a tombstone.
  std::optional<std::string_view> value;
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
};

}  // namespace detoast
