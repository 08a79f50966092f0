#pragma once

#include <array>
#include <memory>
#include <string>
#include <vector>

#include "formats/debezium/encode/json_format.h"
#include "processor/model/flags.h"
#include "processor/model/record.h"

namespace detoast {

/// Writes events that have a schema as Debezium's records. A delete is followed by a tombstone, and a key change is
/// a delete, a tombstone and a create.
class EnvelopeEncoder final : public RecordEncoder {
 public:
  /// Without a `format` it writes JSON.
  explicit EnvelopeEncoder(const EventOptions& options, std::unique_ptr<EventFormat> format = {});

  std::span<const Record> encode(const Item& item) override;

 private:
  Record& add_record(std::string_view topic, const std::string& key);

  std::string topic_prefix_;
  std::unique_ptr<EventFormat> format_;
  /// For the keys in headers, which are plain JSON in every format.
  JsonFormat plain_;

  std::array<Record, 3> records_;
  std::size_t record_count_ = 0;
  std::string old_key_;
  std::string new_key_;
  std::string old_key_header_;
  std::string new_key_header_;
  std::string delete_value_;
  std::string value_;
  std::array<std::string, all_flags.size()> flags_;
};

}  // namespace detoast
