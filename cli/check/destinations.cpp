#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <filesystem>

#include "cli/admin/condition.h"
#include "cli/admin/status_file.h"
#include "cli/check/checks.h"
#include "cli/check/guards.h"
#include "cli/state_view.h"
#include "connectors/all.h"
#include "connectors/kit/writable_path.h"
#include "processor/base/report.h"
#include "sql/connect.h"
#include "statestore/state_folder.h"

namespace detoast::cli {

void check_sink(const Arguments& arguments, const Markers& markers, const CapturePlan* plan, const StopFlag& stop,
                Findings& findings) {
  const Connectors& connectors = all_connectors();
  const std::string address = arguments.text("sink");
  const bool has_source = arguments.has("source");
  const bool is_url = address.find("://") != std::string::npos;
  const bool takes_guards = is_url ? sql::is_database_url(address) : is_libpq_string(address);
  // With topics, the source is there for relay's lookups, and a MySQL sink is another connector's.
  const bool is_behind_connector = is_for_relay(arguments) && is_url && sql::is_mysql_url(address);
  if (takes_guards && (!has_source || is_behind_connector)) return check_guards(arguments, markers, stop, findings);

  const SinkType* sink = nullptr;
  if (!findings.attempt("sink", {}, [&] { sink = &connectors.sink_for(address); })) return;
  findings.attempt("sink", {}, [&] { connectors.check_sink_options(*sink, arguments); });
  sink->check(arguments, plan, stop, findings);
}

void check_state(const Arguments& arguments, Findings& findings) {
  const std::string folder = arguments.text("state");
  const bool is_usable = findings.attempt("state", {}, [&] {
    check_writable(folder);
    const std::optional<std::string> pipeline = StateFolder::read_pipeline_if_any(folder);
    const PipelineType* const type = pipeline ? all_connectors().pipeline_type(*pipeline) : nullptr;
    if (pipeline && arguments.has("topic") &&
        (type == nullptr ? !pipeline->starts_with(table_relay_pipeline) : type->is_capture)) {
      throw Error(ErrorKind::usage, fmt::format("it belongs to {}, not to a relay", *pipeline),
                  "Give each pipeline a folder of its own");
    }
    const Notes notes = pipeline ? read_progress(folder).notes : Notes();
    if (const auto gap = notes.find(Gap::note_name); gap != notes.end()) {
      throw Error(ErrorKind::failed, "an earlier run found that " + gap->second,
                  "Start capture once with --accept-gap");
    }
    const Json last_error = pipeline ? StatusFile::read(folder).value("error", Json()) : Json();
    if (last_error.is_object() && last_error["code"] == codes::gap && !StateFolder::is_in_use(folder)) {
      throw Error(ErrorKind::failed, "the last run stopped at a gap, which detoast status shows",
                  "End its cause and start again, or start once with --accept-gap");
    }
    findings.pass("state", !pipeline ? "the folder will be set up"
                                     : fmt::format("it belongs to {}, which is {}", *pipeline,
                                                   StateFolder::is_in_use(folder) ? "running" : "stopped"));
  });
  if (!is_usable) return;
  std::uint64_t expected = 0;
  for (const Exposure& exposure : findings.exposures) expected += exposure.state_bytes;
  std::error_code error;
  const std::uint64_t free = std::filesystem::space(nearest_existing(folder), error).available;
  // Overwritten values are freed late, and RocksDB's logs need room.
  const std::uint64_t wanted = 2 * expected + (std::uint64_t{1} << 30U);
  if (free + folder_bytes(folder) >= wanted)
    return findings.pass("state", fmt::format("its disk has {} free", size_text(free)));
  findings.warn("state", fmt::format("its disk has only {} free", size_text(free)),
                fmt::format("Give it {}, or remember less with --columns", size_text(wanted)));
}

}  // namespace detoast::cli
