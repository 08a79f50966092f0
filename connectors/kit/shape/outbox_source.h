#pragma once

#include "connectors/kit/capture_plan.h"
#include "connectors/kit/shape/source_decorator.h"

namespace detoast {

/// Keeps the rows of outboxes out of the state. Only an insert is a message, and that has all of its values.
class OutboxSource final : public SourceDecorator {
 public:
  /// The plan is a shaped one, and is filled by each claim(). Both must outlive this.
  OutboxSource(Source& source, const CaptureSettings& settings, const CapturePlan& plan)
      : SourceDecorator(source), settings_(settings), plan_(plan) {}

  Checkpoint rewind(const Resume& resume) override;
  bool read(Batch& batch, std::chrono::milliseconds wait) override;

 private:
  const CaptureSettings& settings_;
  const CapturePlan& plan_;
  bool may_have_values_ = false;
};

}  // namespace detoast
