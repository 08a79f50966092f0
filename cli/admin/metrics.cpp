#include "cli/admin/metrics.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "processor/base/codes.h"
#include "processor/base/server_watch.h"

namespace detoast::cli {
namespace {

std::string label(const char* name, const std::string& value) {
  std::string text = fmt::format("{}=\"", name);
  // By way of JSON, which mends what is not UTF-8.
  for (const char c : Json::parse(dump(value)).get<std::string>()) {
    text += c == '\n' ? "\\n" : c == '"' || c == '\\' ? std::string{'\\', c} : std::string(1, c);
  }
  return text + '"';
}

class Exposition {
 public:
  /// Starts a metric. Those whose names end in _total are counters.
  Exposition& metric(std::string_view name, std::string_view help, const char* type = nullptr) {
    name_ = fmt::format("detoast_{}", name);
    text += fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", name_, help,
                        type != nullptr            ? type
                        : name.ends_with("_total") ? "counter"
                                                   : "gauge");
    return *this;
  }

  template <class Number>
  void sample(Number value, const std::string& labels = {}, std::string_view suffix = {}) {
    text += fmt::format("{}{}{} {}\n", name_, suffix, labels.empty() ? "" : '{' + labels + '}', value);
  }
  template <class Number>
  void sample(std::optional<Number> value) {
    if (value) sample(*value);
  }

  std::string text;

 private:
  std::string name_;
};

}  // namespace

std::string metrics_text(const Condition& condition) {
  Exposition out;
  const auto by_table = [&](const char* name, const char* help, std::uint64_t Counts::* count) {
    out.metric(name, help);
    for (const auto& [table, counts] : condition.tables) out.sample(counts.*count, label("table", table));
  };
  const auto by_task = [&](const char* name, const char* help, std::uint64_t TaskState::* count) {
    out.metric(name, help);
    for (const TaskState& task : condition.tasks)
      out.sample(task.*count, label("kind", task.kind_name()) + ',' + label("of", task.label));
  };
  out.metric("build_info", "The version, as a label.").sample(1, label("version", DETOAST_VERSION));
  out.metric("ready", "1 while /readyz answers 200.").sample(condition.obstacles().empty() ? 1 : 0);
  by_table("events_total", "Events handled and committed.", &Counts::events);
  by_table("values_filled_total", "Withheld values that were filled exactly.", &Counts::filled);
  by_table("values_looked_up_total", "Withheld values that were read from the source after their event.",
           &Counts::looked_up);
  by_table("lookups_proven_total", "Those of them that the log showed to be exact, and that have no flag.",
           &Counts::proven);
  by_table("values_unresolved_total", "Withheld values that stayed unknown.", &Counts::unresolved);
  out.metric("dead_letters_total", "Records that were set aside.").sample(condition.counts.dead_letters);
  out.metric("duplicates_dropped_total", "Old marker updates that came again.").sample(condition.counts.dropped);
  out.metric("retries_total", "Attempts that failed for an outage.").sample(condition.retries);
  out.metric("server_timeouts_total", "Database connections that were given up for their silence.")
      .sample(ServerWatch::cuts());
  out.metric("unseen_changes_total", "Times that values may have changed with no event.")
      .sample(problems::count(codes::values_may_differ));
  out.metric("table_problem", "1 for each open problem of a table.");
  for (const problems::Problem& problem : condition.problems)
    out.sample(1, label("table", problem.table) + ',' + label("code", problem.code));
  out.metric("lag_seconds", "Age of the newest change handled; 0 when caught up.").sample(condition.lag_s());
  out.metric("lag_bytes", "WAL that the slot has not confirmed.").sample(condition.bytes_behind);
  out.metric("lag_records", "Offsets left in this instance's partitions.").sample(condition.source.records_behind);
  out.metric("slot_retained_wal_bytes", "WAL that the source keeps for the slot.").sample(condition.retained_wal_bytes);
  out.metric("state_bytes", "Size of the state folder.").sample(condition.state_bytes);
  by_task("task_done", "Rows or records done of a snapshot, backfill or restore.", &TaskState::done);
  by_task("task_size", "Their estimated number; 0 if unknown.", &TaskState::total);

  const CommitTimes& commits = condition.commits;
  out.metric("commit_duration_seconds", "Time to commit the sink and the state.", "histogram");
  for (std::size_t i = 0; i < CommitTimes::bounds_s.size(); ++i) {
    out.sample(commits.within.at(i), fmt::format("le=\"{}\"", CommitTimes::bounds_s.at(i)), "_bucket");
  }
  out.sample(commits.count, "le=\"+Inf\"", "_bucket");
  out.sample(commits.total_s, {}, "_sum");
  out.sample(commits.count, {}, "_count");
  return std::move(out.text);
}

}  // namespace detoast::cli
