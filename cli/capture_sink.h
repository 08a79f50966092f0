#pragma once

#include <functional>
#include <memory>

#include "cli/pipeline.h"
#include "connectors/kafka/properties.h"
#include "connectors/postgres/capture/plan.h"
#include "connectors/postgres/events/envelope_encoder.h"
#include "connectors/registry/registry.h"
#include "connectors/removal.h"

namespace detoast::cli {

enum class SinkKind : std::uint8_t { lines, kafka, postgres };

/// The kind that capture's --sink names. Throws ErrorKind::usage for any option that does not go with it.
SinkKind sink_kind(const Arguments& arguments);

// The parts of capture's start that check runs too. Each throws ErrorKind::usage for what capture refuses.
SinkKind sink_kind(const std::string& sink);
void check_sink_options(SinkKind kind, const Arguments& arguments);
kafka::Properties kafka_sink_properties(const Arguments& arguments);

/// True for the likes of "host=localhost dbname=shop", which guard takes and capture does not.
bool is_libpq_string(const std::string& sink);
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
