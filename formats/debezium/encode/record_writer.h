#pragma once

#include <deque>

#include "formats/debezium/encode/event_options.h"
#include "processor/model/record.h"

namespace detoast {

/// A record, and the bytes that it points at.
struct RecordBuffer {
  std::string key, value;
  std::deque<std::string> headers;
};

/// The three converters of the options, which must outlive them.
struct Converters {
  /// The registry may be null if no converter needs one.
  Converters(const EventOptions& event_options, registry::Registry* registry);

  const EventOptions& options;
  std::unique_ptr<Converter> key, value, header;
};

/// Writes the records of one draft.
class RecordWriter {
 public:
  /// `table` is null if the draft has no column.
  RecordWriter(Draft draft, const TableSchema* table, const Converters& converters, bool runs_transforms = true);

  /// A transform drops these records.
  bool is_dropped() const { return is_dropped_; }
  void write(const Occasion& occasion, bool leaves_out_long_texts, RecordBuffer& buffer, Record& record) const;

 private:
  struct Header {
    std::string name;
    std::unique_ptr<PartWriter> writer;
  };

  bool is_dropped_;
  std::string topic_;
  std::unique_ptr<PartWriter> key_, value_;
  Record::Form key_form_ = Record::Form::json, value_form_ = Record::Form::json;
  std::vector<Header> headers_;
};

}  // namespace detoast
