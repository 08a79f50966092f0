#pragma once

#include <optional>
#include <span>
#include <vector>

#include "connectors/kit/source_type.h"
#include "processor/stage/loop/loop_parts.h"

namespace detoast {

class Connectors;

/// Starts the description of a `relay --sink` in its state folder; the group follows.
inline constexpr std::string_view table_relay_pipeline = "relay into a table sink as ";

/// What the commands that work on a state folder need to know of the pipeline that it belongs to.
struct PipelineType {
  /// Starts the pipeline's description, which ends with its name, such as a slot's.
  std::string_view prefix;
  /// It is a capture, and so has a sink type, a position and backfills. Otherwise it reads topics.
  bool is_capture = false;
  /// For progress that has a checkpoint.
  std::string (*position_text)(const Progress& progress) = nullptr;
  void (*find_removals)(const std::string& name, Teardown& teardown);
  /// For a capture: asks the source what it holds for the pipeline now. Throws if it cannot tell.
  void (*probe)(const std::string& name, const std::string& source, const StopFlag& stop, Probes& probes) = nullptr;
  /// For one with several stores, of which more than one may have a scope: the highest has the newest values.
  std::pair<std::int64_t, std::int64_t> (*recency)(Store& store, std::string_view scope) = nullptr;
};

/// What a connector's own commands get from the program.
struct Program {
  const Connectors& connectors;
  /// Runs the batch loop under the operator's monitoring, prints the summary line, and returns the exit code.
  int (*run_pipeline)(const LoopParts& parts, const LoopOptions& options, const Arguments& arguments,
                      const MonitorOptions& watching);
  /// The same for loops that share an input, each on a thread of its own. The first that ends requests `stop`.
  int (*run_workers)(std::span<const LoopParts> workers, StopFlag& stop, const LoopOptions& options,
                     const Arguments& arguments);
};

/// All that one folder of connectors/ adds to the program. Every part is optional.
struct Connector {
  std::optional<SourceType> source;
  std::optional<SinkType> sink;
  std::optional<PipelineType> pipeline;
  /// The program outlives them.
  std::vector<Command> (*commands)(const Program& program) = nullptr;
  /// For `detoast check` with --brokers or --topic. `source` may be null.
  void (*check_topics)(const Arguments& arguments, const DecoderOptions& options, const CheckedSource* source,
                       const StopFlag& stop, Findings& findings) = nullptr;
};

/// The table of connectors. What it returns lives as long as it does.
class Connectors {
 public:
  explicit Connectors(std::vector<Connector> all) : all_(std::move(all)) {}

  const std::vector<Connector>& all() const { return all_; }
  std::vector<const SourceType*> sources() const;
  std::vector<const SinkType*> sinks() const;

  const SourceType& source_for(const std::string& address) const;
  /// Throws ErrorKind::usage for a URL of an unknown kind, and for a server's address that would be taken for a file.
  const SinkType& sink_for(const std::string& address) const;
  /// Null if the address is no URL of one of the sinks.
  const SinkType* sink_with_url(const std::string& address) const;
  /// Null for a pipeline that keeps nothing outside its folder.
  const PipelineType* pipeline_type(std::string_view pipeline) const;

  /// Such as "- for stdout, a path, kafka://LIST or postgresql://...". With `only_urls` it lacks the first two.
  std::string sink_forms(bool only_urls = false) const;
  /// Those of all sinks, each once: the ones that reach a server, or the others.
  std::vector<Option> sink_options(std::vector<Option> SinkType::* which) const;
  /// The same, of the table sinks only.
  std::vector<Option> table_sink_options(std::vector<Option> SinkType::* which) const;
  /// For a command that takes only a table sink. Throws ErrorKind::usage for any other.
  const SinkType& table_sink_for(const std::string& address) const;
  /// Throws ErrorKind::usage for an option that is given, and is of no use with this sink.
  void check_sink_options(const SinkType& sink, const Arguments& arguments) const;

 private:
  std::vector<Connector> all_;
};

/// True for the likes of "host=localhost dbname=shop", which guard takes and capture does not.
bool is_libpq_string(const std::string& address);

}  // namespace detoast
