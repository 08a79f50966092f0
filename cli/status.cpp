#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "cli/admin/status_file.h"
#include "cli/commands.h"
#include "cli/state_view.h"
#include "cli/status_text.h"
#include "connectors/all.h"
#include "connectors/kit/backfill/backfill.h"
#include "processor/base/log.h"
#include "processor/base/report.h"
#include "processor/base/signals.h"
#include "processor/model/table_schema.h"
#include "processor/stage/state/resume.h"
#include "statestore/request_folder.h"
#include "statestore/state_folder.h"

namespace detoast::cli {
namespace {

using Tables = std::map<std::string, Json>;

Json& entry_of(Tables& tables, const std::string& label) {
  const Json blank{{"table", label}, {"rows", 0U},      {"bytes", 0U},      {"events", 0U},
                   {"filled", 0U},   {"looked_up", 0U}, {"unresolved", 0U}, {"backfill", nullptr}};
  return tables.try_emplace(label, blank).first->second;
}

void add_stored(Store& store, Inspection& state, Json& status, Tables& tables) {
  for (const auto& [key, table] : state.tables()) {
    const Inspection::Size size = state.size_of(table);
    Json& entry = entry_of(tables, table.label);
    entry["rows"] = entry["rows"].get<std::uint64_t>() + size.rows;
    entry["bytes"] = entry["bytes"].get<std::uint64_t>() + size.bytes;
  }
  const PipelineType* const type = all_connectors().pipeline_type(status["pipeline"].get<std::string>());
  if (type == nullptr || !type->is_capture) return;
  StagedState staged(store);
  const Resume resume = load_resume(staged);
  if (resume.checkpoint) status["position"] = type->position_text(resume);
  for (const auto& [label, rows] : Backfill::rows_read_by_table(resume.notes)) {
    entry_of(tables, label)["backfill"] = {{"done", rows}, {"total", nullptr}, {"seconds_left", nullptr}};
  }
}

Json read_status(const std::string& folder) {
  Json status{{"pipeline", StateFolder::read_pipeline(folder)}, {"running", StateFolder::is_in_use(folder)}};
  const Json last = StatusFile::read(folder);
  const bool is_running = status["running"];
  status["error"] = last.value("error", Json());
  status["condition"] = is_running                       ? "running"
                        : !last.value("has_ended", true) ? "killed"
                        : status["error"].is_null()      ? "stopped"
                                                         : "failed";
  status["problems"] = last.value("problems", Json::array());
  const PipelineType* const type = all_connectors().pipeline_type(status["pipeline"].get<std::string>());
  status["has_slot"] = type != nullptr && type->probe != nullptr;
  status["source"] = nullptr;
  status["ready"] = is_running && last.value("ready", false);
  status["reasons"] = is_running ? last.value("reasons", Json::array()) : Json::array();
  for (const char* name : {"written_at", "sink", "position", "lag_seconds", "lag_bytes", "lag_records",
                           "retained_wal_bytes", "dead_letters"}) {
    status[name] = last.value(name, Json());
  }
  if (last.contains("loads")) status["loads"] = last["loads"];
  status["state_bytes"] = folder_bytes(folder);
  status["waiting_requests"] = RequestFolder::count_backfills(folder);

  Tables tables;
  std::set<std::string> captured;
  try {
    inspect(folder, [&](Store& store, Inspection& state) {
      add_stored(store, state, status, tables = {});
      for (const std::string& id : captured_tables(store)) captured.insert(label_of_id(id));
    });
  } catch (const Error& error) {
    // The cause of a failure must be shown even if that is the state's damage.
    if (status["condition"] != "failed") throw;
    log::warn(error.what(), log::Fields::of(error));
  }
  for (const Json& counts : last.value("tables", Json::array()))
    entry_of(tables, counts.value("table", "")).update(counts);
  if (!captured.empty()) std::erase_if(tables, [&](const auto& entry) { return !captured.contains(entry.first); });
  for (const Json& task : last.value("tasks", Json::array())) {
    const auto table = tables.find(task.value("of", ""));
    if (table == tables.end() || table->second["backfill"].is_null()) continue;
    table->second["backfill"]["total"] = task.value("total", Json());
    if (is_running) table->second["backfill"]["seconds_left"] = task.value("seconds_left", Json());
  }
  status["tables"] = Json::array();
  for (auto& [label, entry] : tables) status["tables"].push_back(std::move(entry));
  return status;
}

/// Replaces the last known figures with the source's own.
void ask_source(const Arguments& arguments, Json& status) {
  const std::string pipeline = status["pipeline"];
  const PipelineType* const type = all_connectors().pipeline_type(pipeline);
  if (type == nullptr || type->probe == nullptr) {
    // A relay's own configuration may have it.
    if (arguments.shown("source") == "--source")
      log::warn("--source has no effect here, since this pipeline has no slot");
    return;
  }
  Probes probes;
  try {
    type->probe(pipeline.substr(type->prefix.size()), arguments.text("source"), stop_on_signals(), probes);
    status["source"] = {{"lag_bytes", probes.bytes_behind.value_or(0)},
                        {"retained_wal_bytes", probes.retained_wal_bytes.value_or(0)}};
  } catch (const Error& error) {
    status["source"] = {{"error", error.cause()}};
  }
}

int run_status(const Arguments& arguments) {
  Json status = read_status(arguments.text("state"));
  if (arguments.has("source")) ask_source(arguments, status);
  print(arguments.has("json") ? dump(status, 2) : status_text(status));
  return 0;
}

}  // namespace

Command status_command() {
  return {
      "status",
      "Show a pipeline's position, lag, tables and problems, or why it has stopped.",
      "--state DIR [--source DSN] [--json]",
      "detoast status --state ./state",
      {state_option, {"source", "DSN", "ask the database what the slot holds now"}, {"json", nullptr, "print JSON"}},
      nullptr,
      run_status};
}

}  // namespace detoast::cli
