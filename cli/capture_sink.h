#pragma once

#include <functional>
#include <memory>

#include "cli/pipeline.h"
#include "connectors/postgres/capture/plan.h"
#include "connectors/postgres/events/envelope_encoder.h"
#include "connectors/registry/registry.h"
#include "connectors/removal.h"

namespace detoast::cli {

enum class SinkKind : std::uint8_t { lines, kafka, postgres };

/// The kind that --sink names. Throws for an option that it has no use for.
SinkKind sink_kind(const Arguments& arguments);

/// Throws ErrorKind::usage for a path that was surely meant as a server's address.
void check_file_sink(const std::string& path);
/// One for each table. Throws ErrorKind::usage if two would share one.
std::vector<std::string> topics_of(const postgres::CapturePlan& plan, const std::string& prefix);

/// The sink of a capture, with what it is made of.
class CaptureSink {
 public:
  CaptureSink(const Arguments& arguments, const PipelineSettings& settings, const postgres::CapturePlan& plan,
              WillMake will_make, const StopFlag& stop);

  Sink& get() { return *sink_; }
  /// Throws if its server cannot be reached.
  void check() const { check_(); }

 private:
  void open_kafka(const Arguments& arguments, const PipelineSettings& settings, const postgres::CapturePlan& plan,
                  const StopFlag& stop);

  WillMake will_make_;
  postgres::EventOptions events_;
  std::unique_ptr<registry::Registry> registry_;
  postgres::EnvelopeEncoder encoder_;
  /// For dead letters.
  postgres::EnvelopeEncoder fallback_;
  std::optional<LineOutput> output_;
  std::optional<LineOutput> dead_letter_output_;
  std::unique_ptr<Sink> dead_letters_;
  std::unique_ptr<Sink> sink_;
  std::function<void()> check_ = [] {};
};

}  // namespace detoast::cli
