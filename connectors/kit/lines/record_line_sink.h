#pragma once

#include "connectors/kit/lines/line_output.h"
#include "processor/model/record.h"
#include "processor/model/sink.h"

namespace detoast {

/// Writes items as record lines, {"topic":…,"key":…,"headers":{…},"value":…}, at least once each.
class RecordLineSink final : public Sink {
 public:
  /// The encoder must write JSON. `dead_letters` may be null if there will be none.
  RecordLineSink(RecordEncoder& encoder, LineOutput output, Sink* dead_letters);

  void write(const Item& item) override { append(item, {}); }
  /// A sink without one for dead letters is one, and writes the reason in a header unless a flag gives it.
  void dead_letter(const Item& item, std::string_view reason) override;
  void reopen() override;
  /// The last one waits until the dead letters are durable, or else throws ErrorKind::stopped.
  bool commit(const Commit& commit) override;

 private:
  void append(const Item& item, std::string_view reason);
  void append_value(const Record& record);

  RecordEncoder& encoder_;
  LineOutput output_;
  Sink* dead_letters_;
  bool holds_dead_letters_ = false;
};

}  // namespace detoast
