#include "cli/status_text.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <ctime>

#include "processor/base/joined.h"
#include "processor/base/report.h"

namespace detoast::cli {
namespace {

using Rows = std::vector<std::vector<std::string>>;

std::string ago(std::int64_t time_s) {
  const std::int64_t age_s = std::time(nullptr) - time_s;
  if (age_s < 120) return fmt::format("{} s ago", age_s);
  return age_s < 7200 ? fmt::format("{} min ago", age_s / 60) : fmt::format("{} h ago", age_s / 3600);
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
  if (!status["lag_bytes"].is_null())
    parts.push_back(size_text(status["lag_bytes"]) + (status["has_slot"] ? " of WAL" : " of binlog"));
  if (!status["lag_records"].is_null()) parts.push_back(status["lag_records"].dump() + " records");
  if (parts.empty()) return "unknown";
  if (status["running"]) return joined(parts, ", ");
  return fmt::format("{} when it {}, {}", joined(parts, ", "),
                     status["condition"] == "stopped" ? "stopped" : "last ran", ago(status["written_at"]));
}

std::string condition_text(const Json& status) {
  const std::string reasons = joined(status["reasons"].get<std::vector<std::string>>(), "; ");
  if (status["condition"] == "failed") return "FAILED " + ago(status["error"]["at"]);
  if (status["condition"] == "killed")
    return fmt::format("KILLED {}, by a signal, for lack of memory, or with its machine", ago(status["written_at"]));
  return status["condition"].get<std::string>() + (reasons.empty() ? "" : ", but " + reasons);
}

void add_error(const Json& status, Rows& rows) {
  const Json& error = status["error"];
  if (error.is_null()) return;
  rows.push_back({status["condition"] == "failed" ? "Error" : "Last error",
                  fmt::format("{} ({})", error["cause"].get<std::string>(), error["code"].get<std::string>())});
  if (error["fix"] != "") rows.push_back({"Fix", error["fix"]});
}

void add_slot(const Json& status, Rows& rows) {
  if (const Json& source = status["source"]; source.contains("error")) {
    rows.push_back({"Slot holds", "unknown: " + source["error"].get<std::string>()});
  } else if (!source.is_null()) {
    rows.push_back(
        {"Slot holds", fmt::format("{} of WAL now, of which {} is not yet delivered",
                                   size_text(source["retained_wal_bytes"]), size_text(source["lag_bytes"]))});
  } else if (status["running"] && !status["retained_wal_bytes"].is_null()) {
    rows.push_back({"Slot holds", size_text(status["retained_wal_bytes"])});
  } else if (!status["running"] && status["has_slot"]) {
    rows.push_back({"Slot holds", "all WAL since then; give --source to see how much"});
  }
}

std::string loads_text(const Json& loads) {
  Rows rows{{"SNAPSHOT OR BACKFILL", "STATE", "ROWS", "FILES", "BYTES"}};
  const auto add = [&](const std::string& title, const std::string& state, const Json& load) {
    rows.push_back({title, state, load["rows"].dump(), load["files"].dump(), size_text(load["bytes"])});
  };
  for (const Json& load : loads["in_progress"]) add(load["table"], "in progress", load);
  for (const Json& load : loads["completed"]) add(load["table"], "completed", load);
  add("All tables", fmt::format("{} of {} completed", loads["completed"].size(), rows.size() - 1), loads["summary"]);
  return format_table(std::move(rows));
}

}  // namespace

std::string status_text(const Json& status) {
  Rows head{{"Pipeline", status["pipeline"]}, {"Condition", condition_text(status)}};
  if (!status["sink"].is_null()) head.insert(head.begin() + 1, {"Sink", status["sink"]});
  add_error(status, head);
  head.insert(head.end(),
              {{"Position", status["position"].is_string() ? status["position"].get<std::string>() : "none"},
               {"Lag", lag_text(status)},
               {"State", size_text(status["state_bytes"])}});
  add_slot(status, head);
  if (status["dead_letters"] > 0) head.push_back({"Dead letters", status["dead_letters"].dump()});
  if (status["waiting_requests"] > 0) head.push_back({"Waiting requests", status["waiting_requests"].dump()});
  for (const Json& problem : status["problems"])
    head.push_back(
        {"Problem", fmt::format("{} ({})", problem["text"].get<std::string>(), problem["code"].get<std::string>())});
  Rows rows{{"TABLE", "STORED ROWS", "BYTES", "EVENTS", "FILLED", "LOOKED UP", "UNRESOLVED", "BACKFILL"}};
  for (const Json& table : status["tables"]) {
    rows.push_back({table["table"].get<std::string>(), table["rows"].dump(), size_text(table["bytes"]),
                    table["events"].dump(), table["filled"].dump(), table["looked_up"].dump(),
                    table["unresolved"].dump(), backfill_text(table["backfill"])});
  }
  return format_table(std::move(head)) + '\n' + format_table(std::move(rows)) +
         (status.contains("loads") ? '\n' + loads_text(status["loads"]) : "");
}

}  // namespace detoast::cli
