#pragma once

#include <array>
#include <string>
#include <vector>

#include "connectors/postgres/capture/pgoutput.h"
#include "connectors/postgres/capture/table_layout.h"
#include "processor/debezium/markers.h"
#include "processor/flags.h"
#include "processor/record.h"

namespace detoast::postgres {

/// Writes the items of a CaptureSource as Debezium's JSON events, without schemas. A delete is followed by a
/// tombstone, and a key change is a delete, a tombstone and a create.
class EnvelopeEncoder final : public RecordEncoder {
 public:
  /// `connector` is the events' `source.name`.
  EnvelopeEncoder(std::string_view connector, Markers markers);

  std::span<const Record> encode(const Item& item) override;

 private:
  Record& add_record(const TableLayout& layout, const std::string& key);
  void append_value(std::string& out, const TableLayout::Column& column, const pgoutput::TupleValue& value) const;
  void append_row(std::string& out, const TableLayout& layout, const std::vector<pgoutput::TupleValue>& values) const;
  void write_key(std::string& out, const TableLayout& layout, const std::vector<pgoutput::TupleValue>& values) const;
  void write_envelope(std::string& out, const Item& item, Op op, bool with_before);

  std::string source_start_;
  Markers markers_;

  std::array<Record, 3> records_;
  std::size_t record_count_ = 0;
  std::vector<pgoutput::TupleValue> old_values_;
  std::vector<pgoutput::TupleValue> new_values_;
  std::string old_key_;
  std::string new_key_;
  std::string delete_value_;
  std::string value_;
  std::array<std::string, all_flags.size()> flags_;
};

}  // namespace detoast::postgres
