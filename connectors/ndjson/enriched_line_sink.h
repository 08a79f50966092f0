#pragma once

#include <cstdint>

#include "connectors/kit/lines/line_output.h"
#include "connectors/ndjson/line_resolver.h"
#include "connectors/ndjson/spool.h"
#include "processor/model/sink.h"

namespace detoast {

/// Writes the items of a LineSource in the shape and the order in which they were read. Lines that are ready while an
/// earlier one waits are spooled, and nothing counts as durable meanwhile.
class EnrichedLineSink final : public Sink {
 public:
  /// Without `durable`, commit() only flushes. `dead_letters` may be null if there will be none, and `resolver` if
  /// references are to stay.
  EnrichedLineSink(LineOutput& output, LineOutput* dead_letters, Spool& spool, bool durable, LineResolver* resolver);

  void write(const Item& item) override;
  /// An unreadable line is written as it came, any other filled as far as it can be.
  void dead_letter(const Item& item, std::string_view reason) override;
  void drop(const Item& item) override;
  bool commit(const Commit& commit) override;

 private:
  void advance();

  LineOutput& output_;
  LineOutput* dead_letters_;
  Spool& spool_;
  bool durable_;
  LineResolver* resolver_;
  std::uint64_t next_sequence_ = 0;
  std::uint64_t spooled_ = 0;
  std::string buffer_;
};

}  // namespace detoast
