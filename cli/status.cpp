#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "cli/admin/status_file.h"
#include "cli/commands.h"
#include "cli/state_view.h"
#include "connectors/all.h"
#include "connectors/kit/backfill/backfill.h"
#include "processor/base/joined.h"
#include "processor/base/report.h"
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
  if (resume.checkpoint) status["position"] = type->position_text(*resume.checkpoint);
  for (const auto& [label, rows] : Backfill::rows_read_by_table(resume.notes)) {
    entry_of(tables, label)["backfill"] = {{"done", rows}, {"total", nullptr}, {"seconds_left", nullptr}};
  }
}

Json read_status(const std::string& folder) {
  Json status{{"pipeline", StateFolder::read_pipeline(folder)}, {"running", StateFolder::is_in_use(folder)}};
  const Json last = StatusFile::read(folder);
  const bool is_running = status["running"];
  status["ready"] = is_running && last.value("ready", false);
  status["reasons"] = is_running ? last.value("reasons", Json::array()) : Json::array();
  for (const char* name :
       {"written_at", "position", "lag_seconds", "lag_bytes", "lag_records", "retained_wal_bytes", "dead_letters"}) {
    status[name] = last.value(name, Json());
  }
  status["state_bytes"] = folder_bytes(folder);
  status["waiting_requests"] = RequestFolder::count_backfills(folder);

  Tables tables;
  inspect(folder, [&](Store& store, Inspection& state) { add_stored(store, state, status, tables = {}); });
  for (const Json& counts : last.value("tables", Json::array()))
    entry_of(tables, counts.value("table", "")).update(counts);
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

std::string backfill_text(const Json& backfill) {
  if (backfill.is_null()) return "-";
  std::string text = backfill["done"].dump();
  if (!backfill["total"].is_null()) text += " of about " + backfill["total"].dump();
  return text + " rows" +
         (backfill["seconds_left"].is_null() ? "" : fmt::format(", {} s left", backfill["seconds_left"].dump()));
}

std::string lag_text(const Json& status) {
  std::vector<std::string> parts;
  if (!status["lag_seconds"].is_null()) parts.push_back(fmt::format("{:.1f} s", status["lag_seconds"].get<double>()));
  if (!status["lag_bytes"].is_null()) parts.push_back(size_text(status["lag_bytes"]) + " of WAL");
  if (!status["lag_records"].is_null()) parts.push_back(status["lag_records"].dump() + " records");
  if (parts.empty()) return "unknown";
  if (status["running"]) return joined(parts, ", ");
  const std::int64_t age_s = std::time(nullptr) - status["written_at"].get<std::int64_t>();
  return fmt::format("{} when it stopped, {} s ago", joined(parts, ", "), age_s);
}

std::string status_text(const Json& status) {
  const std::string reasons = joined(status["reasons"].get<std::vector<std::string>>(), "; ");
  std::vector<std::vector<std::string>> head{
      {"Pipeline", status["pipeline"]},
      {"Condition", !status["running"] ? "stopped"
                    : reasons.empty()  ? "running"
                                       : "running, but " + reasons},
      {"Position", status["position"].is_string() ? status["position"].get<std::string>() : "none"},
      {"Lag", lag_text(status)},
      {"State", size_text(status["state_bytes"])}};
  if (!status["retained_wal_bytes"].is_null()) head.push_back({"Slot holds", size_text(status["retained_wal_bytes"])});
  if (status["dead_letters"] > 0) head.push_back({"Dead letters", status["dead_letters"].dump()});
  if (status["waiting_requests"] > 0) head.push_back({"Waiting requests", status["waiting_requests"].dump()});
  std::vector<std::vector<std::string>> rows{
      {"TABLE", "ROWS", "BYTES", "EVENTS", "FILLED", "LOOKED UP", "UNRESOLVED", "BACKFILL"}};
  for (const Json& table : status["tables"]) {
    rows.push_back({table["table"].get<std::string>(), table["rows"].dump(), size_text(table["bytes"]),
                    table["events"].dump(), table["filled"].dump(), table["looked_up"].dump(),
                    table["unresolved"].dump(), backfill_text(table["backfill"])});
  }
  return format_table(std::move(head)) + '\n' + format_table(std::move(rows));
}

int run_status(const Arguments& arguments) {
  const Json status = read_status(arguments.text("state"));
  print(arguments.has("json") ? dump(status, 2) : status_text(status));
  return 0;
}

}  // namespace

Command status_command() {
  return {"status",
          "Show a pipeline's position, lag and tables, whether or not it is running.",
          "--state DIR [--json]",
          "detoast status --state ./state",
          {state_option, {"json", nullptr, "print JSON"}},
          nullptr,
          run_status};
}

}  // namespace detoast::cli
