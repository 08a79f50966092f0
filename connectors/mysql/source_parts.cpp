#include "connectors/mysql/source_parts.h"

#include "connectors/mysql/capture/capture_source.h"
#include "connectors/mysql/capture/place.h"
#include "processor/base/log.h"

namespace detoast::mysql {
namespace {

class MysqlCapture final : public Capture {
 public:
  explicit MysqlCapture(const CaptureSetup& setup)
      : source_(setup), address_(source_.options().address), stop_(setup.stop) {}

  std::string pipeline() const override { return std::string(capture_pipeline) + source_.options().pipeline; }
  void check() const override { source_.check(); }
  Source& source() override { return source_; }
  BackfillSource* backfills() override { return &source_; }
  Lookup* lookup() override { return &source_; }

  void run_statement(const std::string& sql) override {
    try {
      if (!running_)
        running_.emplace(address_, &stop_).query("SET lock_wait_timeout = 10, innodb_lock_wait_timeout = 10");
      running_->query(sql);
    } catch (const ServerError& error) {
      running_.reset();
      log::warn(std::string("the heartbeat's query failed: ") + error.what());
    }
  }

  void probe(Probes& probes, const StopFlag& stop) override {
    const std::optional<Coordinates> place = source_.committed();
    if (!place) return;
    try {
      if (!probing_) probing_.emplace(address_, &stop).hush();
      probes.bytes_behind = Server::bytes_after(*probing_, *place);
    } catch (const Error&) {
      // The pipeline reports the outage.
      probing_.reset();
    }
  }

 private:
  CaptureSource source_;
  const Address address_;
  const StopFlag& stop_;
  std::optional<Connection> running_;
  /// Only the thread that probes uses it.
  std::optional<Connection> probing_;
};

}  // namespace

std::unique_ptr<Capture> prepare_capture(const CaptureSetup& setup) { return std::make_unique<MysqlCapture>(setup); }

// It makes nothing in its source.
PipelineType capture_pipeline_type() {
  return {.prefix = capture_pipeline,
          .is_capture = true,
          .position_text = [](const Progress& progress) { return Place::of(progress).value().at.text(); },
          .find_removals = [](const std::string& /*name*/, Teardown& /*teardown*/) {}};
}

}  // namespace detoast::mysql
