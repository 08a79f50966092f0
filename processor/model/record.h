#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "detoast/error.h"
#include "processor/base/codes.h"
#include "processor/model/batch.h"

namespace detoast {

/// A record as it goes to a topic or a record line.
struct Record {
  enum class Form : std::uint8_t { json, text, binary };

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
  /// Absent if the key decides.
  std::optional<std::int64_t> partition;
  /// Zero for the time at which it is sent.
  std::int64_t timestamp_ms = 0;
  Form key_form = Form::json, value_form = Form::json;
  /// It is the message of an outbox's row, so its topic is that row's data.
  bool is_from_outbox = false;
  /// What that row calls its message; empty if it has no such name.
  std::string_view id;
};

/// For a row of an outbox whose message has nowhere to go.
inline Error unroutable(const std::string& cause, const std::string& fix = {}) {
  return Error(ErrorKind::input, cause, fix).coded(codes::unroutable);
}

/// Throws unroutable(), with no part of the name, unless a row's destination could be a name on some broker.
void check_destination(std::string_view name);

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
