#pragma once

#include <array>
#include <map>
#include <string>
#include <vector>

#include "formats/debezium/encode/event_drafts.h"
#include "formats/debezium/encode/record_writer.h"
#include "formats/offload/offloader.h"
#include "processor/model/flags.h"

namespace detoast {

/// Writes events that have a schema, and notices, as Debezium's records. A delete is followed by a tombstone, and a key
/// change is a delete, a tombstone and a create.
class EnvelopeEncoder final : public RecordEncoder {
 public:
  /// The registry may be null if no converter needs one, and the offloader if no value is to be offloaded.
  explicit EnvelopeEncoder(EventOptions options, registry::Registry* registry = nullptr,
                           Offloader* offloader = nullptr);

  std::span<const Record> encode(const Item& item) override;
  void leave_out_long_texts() override {
    leaves_out_long_texts_ = options_.value.format == ConverterOptions::Format::json;
  }

 private:
  /// What is the same for every row of a table.
  struct Prepared;

  const Event& with_sound_texts(const Event& event);
  Prepared& prepare(const TableSchema& table) const;
  std::span<const Cell> shown_row(const Prepared& prepared, const TableSchema& table, const std::vector<Cell>& row,
                                  std::vector<Cell>& copy);
  void add_changes(Prepared& prepared, Occasion occasion);
  /// Null if a transform drops it.
  Record* add_change(Prepared& prepared, RecordKind kind, const Occasion& occasion);
  Record* add_record(const RecordWriter& writer, const Occasion& occasion);
  void flag_offloaded(const TableSchema& table, Record& record);
  void add_flags(const Prepared& prepared, const Event& event, Record& record);

  EventOptions options_;
  Converters converters_;
  Offloader* offloader_;
  bool leaves_out_long_texts_ = false;
  std::map<std::pair<Notice::Kind, bool>, RecordWriter> notices_;

  std::array<Record, 3> records_;
  std::array<RecordBuffer, 3> buffers_;
  std::size_t record_count_ = 0;
  /// The rows, where they differ from the event's.
  std::vector<Cell> before_, after_;
  Arena shown_values_;
  /// The event, if a text of it had to be mended.
  Event mended_;
  Arena mended_texts_;
  std::string scratch_;
  Arena scratch_values_;
  std::array<std::string, all_flags.size()> flags_;
  std::vector<std::size_t> offloaded_;
  std::string offloaded_names_, null_names_;
};

}  // namespace detoast
