#include "connectors/kit/poll/polling.h"

#include "connectors/kit/poll/poll_source.h"

namespace detoast {
namespace {

class PollingCapture final : public Capture {
 public:
  PollingCapture(const CaptureSetup& setup, const SourceType& type) : source_(setup, type) {}

  std::string pipeline() const override { return std::string(polling_pipeline); }
  void check() const override { source_.check(); }
  Source& source() override { return source_; }

 private:
  PollSource source_;
};

}  // namespace

std::unique_ptr<Capture> prepare_polling(const CaptureSetup& setup, const SourceType& source) {
  return std::make_unique<PollingCapture>(setup, source);
}

std::optional<CapturePlan> check_polling(const Arguments& arguments, const SourceType& source, const StopFlag& stop,
                                         Findings& findings) {
  std::optional<CapturePlan> plan;
  findings.attempt("source", {}, [&] {
    const std::unique_ptr<OutboxDatabase> database = source.open_outbox(arguments.text("source"), stop);
    const PolledTables tables(*database, arguments);
    for (const PolledTable& table : tables.all) {
      const std::string& label = table.planned().identity.label;
      findings.pass(label, "it can be polled");
      if (const std::optional<Caveat>& caveat = table.caveat()) findings.warn(label, caveat->problem, caveat->fix);
    }
    plan = tables.plan;
  });
  return plan;
}

}  // namespace detoast
