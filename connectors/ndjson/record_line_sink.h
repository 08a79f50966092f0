#pragma once

#include "connectors/ndjson/line_output.h"
#include "processor/record.h"
#include "processor/sink.h"

namespace detoast {

/// Writes items as record lines, {"topic":…,"key":…,"headers":{…},"value":…}, at least once each.
class RecordLineSink final : public Sink {
 public:
  /// The encoder must write JSON. `dead_letters` may be null if there will be none.
  RecordLineSink(RecordEncoder& encoder, LineOutput& output, LineOutput* dead_letters);

  Checkpoint recover() override { return {}; }
  void write(const Item& item) override { append(output_, item); }
  /// The record's flags give the reason.
  void dead_letter(const Item& item, std::string_view /*reason*/) override { append(*dead_letters_, item); }
  bool commit(const Commit& commit) override;

 private:
  void append(LineOutput& to, const Item& item);

  RecordEncoder& encoder_;
  LineOutput& output_;
  LineOutput* dead_letters_;
};

}  // namespace detoast
