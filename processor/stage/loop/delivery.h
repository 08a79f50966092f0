#pragma once

#include <optional>
#include <string>

#include "processor/stage/loop/committer.h"

namespace detoast {

/// Carries out --on-miss: it gives each filled item to the sink, sets it aside, or has it stop the run.
class Delivery {
 public:
  Delivery(const LoopParts& parts, const LoopOptions& options, Stage& stage, Committer& committer, Tally& tally)
      : parts_(parts), options_(options), stage_(stage), committer_(committer), tally_(tally) {}

  /// Returns the error that must end the run, once the items before this one are out.
  std::optional<Error> deliver(const Item& item);
  /// For an error's position: a change's LSN, or else where its record is.
  std::string position_of(const Item& item) const;

 private:
  std::optional<Error> reject(const Item& item, const Error& reason, const std::string& fix);

  const LoopParts& parts_;
  const LoopOptions& options_;
  Stage& stage_;
  Committer& committer_;
  Tally& tally_;
};

}  // namespace detoast
