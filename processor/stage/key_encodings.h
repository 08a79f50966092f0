#pragma once

// A key's bytes choose its partition, and they change with its schema. A row can so leave a partition, change
// elsewhere, and come back to the values that it left there. That takes two changes of the encoding, so a partition
// trusts only what it stored under the present encoding and the one before.

#include <optional>
#include <string>

#include "processor/model/event.h"
#include "processor/stage/state/staged_state.h"

namespace detoast {

/// A place in a table's history: a commit time, and an LSN within that.
using Moment = std::pair<std::int64_t, Lsn>;

/// Keeps, for each topic and table, when each encoding of its key began. All partitions share that.
class KeyEncodings {
 public:
  explicit KeyEncodings(StagedState& state) : state_(state) {}

  /// Takes note of the event's encoding. Returns when the encoding before it began, if there was another before that.
  std::optional<Moment> see(const Event& event);

 private:
  StagedState& state_;
  std::string key_;
  std::string stored_;
};

}  // namespace detoast
