#include <fmt/core.h>

#include <algorithm>

#include "cli/admin/status_file.h"
#include "cli/commands.h"
#include "cli/kafka_options.h"
#include "cli/pipeline.h"
#include "cli/report.h"
#include "cli/state_view.h"
#include "connectors/kafka/removals.h"
#include "connectors/postgres/removals.h"
#include "processor/state/resume.h"
#include "statestore/ledger.h"
#include "statestore/state_folder.h"

namespace detoast::cli {
namespace {

/// What the ledger's entries that start with `kind` and a space go on with.
std::vector<std::string> entries_of(const Ledger& ledger, std::string_view kind) {
  std::vector<std::string> found;
  for (const std::string& entry : ledger.entries()) {
    if (entry.starts_with(std::string(kind) + ' ')) found.push_back(entry.substr(kind.size() + 1));
  }
  return found;
}

/// Finds what a pipeline has outside its folder. Without the option that reaches a server, that stays unfound.
class Finder {
 public:
  Finder(const Arguments& arguments, const StopFlag& stop) : arguments_(arguments), stop_(stop) {}

  void add_capture(const std::string& slot, const Ledger& ledger) {
    if (has("source", "the slot and the publication")) {
      Progress stored;
      inspect(arguments_.text("state"), [&](Store& store, Inspection&) {
        StagedState state(store);
        stored = load_resume(state);
      });
      add(postgres::source_removals(arguments_.text("source"), slot, ledger.entries(), stored, stop_));
    }
    for (const std::string& pipeline : entries_of(ledger, "kafka")) {
      if (const auto properties = kafka_access("the topic of the position"))
        add(kafka::capture_removals(*properties, pipeline, ledger.entries(), stop_));
    }
    for (const std::string& pipeline : entries_of(ledger, "postgres")) {
      if (has("sink", "the position in the Postgres sink"))
        add(postgres::sink_removals(arguments_.text("sink"), pipeline, stop_));
    }
  }

  void add_relay(const std::string& group, const Ledger& ledger) {
    if (const auto properties = kafka_access("the group and its internal topics"))
      add(kafka::relay_removals(*properties, group, ledger.entries(), stop_));
  }

  std::vector<Removal> removals;
  bool is_complete = true;

 private:
  bool has(const std::string& option, std::string_view what) {
    if (arguments_.has(option)) return true;
    removals.push_back({std::string(what), {}, fmt::format("give --{}", option)});
    return is_complete = false;
  }

  std::optional<kafka::Properties> kafka_access(std::string_view what) {
    const std::string sink = arguments_.text("sink");
    const std::string brokers = arguments_.has("brokers") ? arguments_.text("brokers")
                                : is_kafka_url(sink)      ? brokers_in(sink)
                                                          : "";
    if (brokers.empty() && !arguments_.has("kafka-config") && !has("brokers", what)) return std::nullopt;
    return kafka_properties(arguments_, brokers, Error(ErrorKind::usage, "--brokers LIST is missing"));
  }

  void add(std::vector<Removal> more) { std::ranges::move(more, std::back_inserter(removals)); }

  const Arguments& arguments_;
  const StopFlag& stop_;
};

int run_teardown(const Arguments& arguments) {
  const std::string folder = arguments.text("state");
  const std::string pipeline = StateFolder::read_pipeline(folder);
  const bool removes = arguments.has("yes");
  const File lock = removes ? StateFolder::lock(folder) : File();
  Finder found(arguments, stop_on_signals());
  if (pipeline.starts_with(capture_pipeline))
    found.add_capture(pipeline.substr(capture_pipeline.size()), Ledger(folder));
  if (pipeline.starts_with(relay_pipeline)) found.add_relay(pipeline.substr(relay_pipeline.size()), Ledger(folder));
  Removal& state = found.removals.emplace_back(Removal{"the state in " + folder});
  if (found.is_complete) state.remove = [&] { StateFolder::remove(folder, {Ledger::file_name, StatusFile::name}); };
  state.why_it_stays = "it says what else there is to remove";

  for (const Removal& removal : found.removals) {
    if (removal.remove && removes) removal.remove();
    print(!removal.remove ? fmt::format("keeping {}: {}\n", removal.what, removal.why_it_stays)
                          : fmt::format("{} {}\n", removes ? "removed" : "would remove", removal.what));
  }
  if (!removes) print("Nothing was changed. To do it, stop the pipeline and add --yes.\n");
  return removes && !found.is_complete ? 1 : 0;
}

}  // namespace

Command teardown_command() {
  return {"teardown",
          "List, or remove, the slot, publication, internal topics and state that a pipeline made.",
          "--state DIR [--source DSN] [--brokers LIST] [--sink URL] [--yes]",
          "detoast teardown --state ./state --source postgresql://app@localhost/shop --yes",
          {state_option,
           {"source", "DSN", "the database that capture reads"},
           {"brokers", "LIST", "the Kafka cluster"},
           {"sink", "URL", "the Kafka or Postgres sink of capture"},
           kafka_property_option,
           kafka_config_option,
           {"yes", nullptr, "remove them"}},
          nullptr,
          run_teardown};
}

}  // namespace detoast::cli
