#include "connectors/kit/connector.h"

#include "processor/base/log.h"

namespace detoast {
namespace {

/// Takes every event and keeps none. It stores no position, so the state's own decides where a restart goes on.
class NullSink final : public Sink {
 public:
  explicit NullSink(Sink* dead_letters) : dead_letters_(dead_letters) {}

  void write(const Item& /*item*/) override {}
  void dead_letter(const Item& item, std::string_view reason) override { dead_letters_->dead_letter(item, reason); }
  void reopen() override {
    if (dead_letters_ != nullptr) dead_letters_->reopen();
  }
  bool commit(const Commit& commit) override { return dead_letters_ == nullptr || dead_letters_->commit(commit); }

 private:
  Sink* dead_letters_;
};

constexpr const char* discards =
    "null:// discards every event. The source moves on, so a later run with another sink does not get them";

void check_null_address(const Arguments& arguments) {
  if (arguments.text("sink") != "null://")
    throw Error(ErrorKind::usage, "--sink null:// takes nothing after the slashes", "Leave that out");
}

std::unique_ptr<Sink> open_null_sink(const SinkSetup& setup) {
  check_null_address(setup.arguments);
  log::warn(discards);
  return std::make_unique<NullSink>(setup.open_dead_letter_file());
}

void check_null_sink(const Arguments& arguments, const CapturePlan* /*plan*/, const StopFlag& /*stop*/,
                     Findings& findings) {
  if (findings.attempt("sink", {}, [&] { check_null_address(arguments); }))
    findings.warn("sink", discards, "To keep them, give another --sink");
}

}  // namespace

Connector null_connector() {
  return {.sink = SinkType{.name = "null",
                           .title = "null",
                           .schemes = {"null"},
                           .address_form = "null://",
                           .open = open_null_sink,
                           .check = check_null_sink}};
}

}  // namespace detoast
