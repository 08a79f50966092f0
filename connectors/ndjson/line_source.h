#pragma once

#include <chrono>
#include <deque>

#include "connectors/ndjson/line_parser.h"
#include "connectors/ndjson/line_reader.h"
#include "connectors/ndjson/waiting_lines.h"
#include "processor/model/source.h"

namespace detoast {

struct LineSourceOptions {
  DecoderOptions decoder;
  std::size_t max_line_bytes = std::size_t{64} << 20U;
  /// How long input must stay away before a create stops waiting for its hand-off.
  std::chrono::milliseconds grace{5000};
  /// Refuse lines that have no room for a flag.
  bool needs_flags = false;
};

/// Reads Debezium's records from lines of JSON. Each item's `raw` is its Line. Lines have no position, so the source
/// starts only once.
class LineSource final : public Source, public WaitingItems {
 public:
  LineSource(const File& input, Spool& spool, LineSourceOptions options);

  Checkpoint rewind(const Resume& /*resume*/) override { return std::nullopt; }
  bool read(Batch& batch, std::chrono::milliseconds wait) override;
  void acknowledge(const Checkpoint& /*checkpoint*/) override {}
  void stop(const Item* failed) override;
  std::string locate(const Item& item) const override;
  void report(SourceGauges& /*gauges*/) const override {}

  void pause(const Item& item, std::string_view handoff) override { waiting_.pause(item, handoff); }
  void resume(std::string_view handoff) override { waiting_.resume(handoff); }
  Admission admit(const Item& item) override { return waiting_.admit(item) ? Admission::now : Admission::later; }

 private:
  void add_waiting(Batch& batch);
  void add_new(Batch& batch);
  Item& add(Batch& batch, const Line& line);
  void find_key(std::string_view broken, Item& item, Arena& arena);
  void decode(Line& line, Item& item, Arena& arena);

  LineReader reader_;
  LineParser parser_;
  JsonDecoder decoder_;
  WaitingLines waiting_;
  std::chrono::milliseconds grace_;
  bool needs_flags_;

  /// Those of the current batch.
  std::deque<Line> lines_;
  std::uint64_t next_sequence_ = 0;
  std::chrono::steady_clock::time_point last_input_;
  bool in_long_line_ = false;
  bool stopped_ = false;
  bool failed_ = false;
};

}  // namespace detoast
