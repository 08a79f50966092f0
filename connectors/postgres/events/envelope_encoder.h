#pragma once

#include <array>
#include <memory>
#include <string>
#include <vector>

#include "connectors/postgres/events/json_format.h"
#include "processor/flags.h"
#include "processor/record.h"

namespace detoast::postgres {

/// Writes the items of a CaptureSource as Debezium's records. A delete is followed by a tombstone, and a key change is
/// a delete, a tombstone and a create.
class EnvelopeEncoder final : public RecordEncoder {
 public:
  /// Without a `format` it writes JSON.
  explicit EnvelopeEncoder(const EventOptions& options, std::unique_ptr<EventFormat> format = {});

  std::span<const Record> encode(const Item& item) override;

 private:
  Record& add_record(const TableLayout& layout, const std::string& key);

  std::unique_ptr<EventFormat> format_;
  /// For the keys in headers, which are plain JSON in every format.
  JsonFormat plain_;

  std::array<Record, 3> records_;
  std::size_t record_count_ = 0;
  std::vector<pgoutput::TupleValue> old_values_;
  std::vector<pgoutput::TupleValue> new_values_;
  std::string old_key_;
  std::string new_key_;
  std::string old_key_header_;
  std::string new_key_header_;
  std::string delete_value_;
  std::string value_;
  std::array<std::string, all_flags.size()> flags_;
};

/// The same options without schemas, under which every value can be written.
EventOptions without_schemas(EventOptions options);

}  // namespace detoast::postgres
