#include <fmt/core.h>

#include <algorithm>

#include "cli/admin/status_file.h"
#include "cli/commands.h"
#include "cli/state_view.h"
#include "connectors/all.h"
#include "connectors/kit/options/capture_options.h"
#include "connectors/kit/options/pipeline_settings.h"
#include "processor/base/report.h"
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

void find_removals(const std::string& pipeline, const Ledger& ledger, Teardown& teardown) {
  const PipelineType* const type = all_connectors().pipeline_type(pipeline);
  if (type != nullptr) type->find_removals(pipeline.substr(type->prefix.size()), teardown);
  for (const SinkType* sink : all_connectors().sinks()) {
    if (!sink->find_removals) continue;
    for (const std::string& name : entries_of(ledger, sink->name)) sink->find_removals(name, teardown);
  }
}

int run_teardown(const Arguments& given) {
  const Arguments arguments = given.has("connector") ? completed_by(capture_settings(given), given) : given;
  const std::string folder = arguments.text("state");
  const std::string pipeline = StateFolder::read_pipeline(folder);
  const bool removes = arguments.has("yes");
  const File lock = removes ? StateFolder::lock(folder) : File();
  const Ledger ledger(folder);
  Teardown found{arguments, stop_on_signals(), ledger.entries(), [&] { return read_progress(folder); }};
  find_removals(pipeline, ledger, found);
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
  std::vector<Option> options{state_option,
                              {"source", "DSN", "the database that capture reads"},
                              {"connector", "FILE", "names that database, in place of --source"},
                              {"brokers", "LIST", "the Kafka cluster"},
                              {"sink", "URL", "the Kafka, Redis or table sink of the pipeline"}};
  for (const SinkType* sink : all_connectors().sinks())
    options.insert(options.end(), sink->access_options.begin(), sink->access_options.end());
  options.push_back({"yes", nullptr, "remove them"});
  return {"teardown",
          "List, or remove, the slot, publication, internal topics and state that a pipeline made.",
          "--state DIR [--source DSN] [--brokers LIST] [--sink URL] [--yes]",
          "detoast teardown --state ./state --source postgresql://app@localhost/shop --yes",
          options,
          nullptr,
          run_teardown};
}

}  // namespace detoast::cli
