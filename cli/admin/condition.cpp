#include "cli/admin/condition.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <cmath>

#include "processor/base/counted.h"

namespace detoast::cli {
namespace {

using std::chrono::seconds;

// An idle loop comes round ten times a second.
constexpr seconds late_after{2};
constexpr seconds stalled_after{30};

template <class Value>
Json or_null(const std::optional<Value>& value) {
  return value ? Json(*value) : Json();
}

Json position_json(const SourceGauges& source) {
  if (source.partitions > 0)
    return fmt::format("{} offsets into {}", source.offsets, counted(source.partitions, "partition"));
  return source.position.empty() ? Json() : Json(source.position);
}

Json counts_json(const Counts& counts) {
  return {{"events", counts.events},
          {"filled", counts.filled},
          {"looked_up", counts.looked_up},
          {"unresolved", counts.unresolved}};
}

}  // namespace

std::optional<double> Condition::lag_s() const {
  const Clock::time_point now = Clock::now();
  if (phase == Phase::finished) return 0;
  if (is_caught_up && now - seen_at < late_after) return 0;
  if (!current_as_of) return std::nullopt;
  return std::max(0.0, std::round(std::chrono::duration<double>(now - *current_as_of).count() * 1000) / 1000);
}

std::vector<std::string> Condition::obstacles() const {
  std::vector<std::string> all;
  for (const TaskState& task : tasks) {
    if (task.kind == TaskState::Kind::standby) return {"standing by for " + task.label};
    if (task.kind == TaskState::Kind::restore) all.push_back("restoring " + task.label);
  }
  all.insert(all.end(), waits.begin(), waits.end());
  if (!obstacle.empty()) all.push_back(obstacle);
  if (phase == Phase::starting) all.emplace_back("starting");
  if (phase == Phase::retrying) all.push_back("retrying: " + problem);
  if (phase == Phase::stopping || phase == Phase::finished) all.emplace_back("stopping");
  if (const auto quiet = Clock::now() - seen_at; phase == Phase::running && quiet > stalled_after && waits.empty()) {
    all.push_back(fmt::format("a server or the output's reader has not answered for {} s", quiet / seconds(1)));
  }
  return all;
}

Json Condition::to_json() const {
  const std::vector<std::string> reasons = obstacles();
  Json json{{"ready", reasons.empty()},
            {"reasons", reasons},
            {"position", position_json(source)},
            {"lag_seconds", or_null(lag_s())},
            {"lag_bytes", or_null(bytes_behind)},
            {"lag_records", or_null(source.records_behind)},
            {"retained_wal_bytes", or_null(retained_wal_bytes)},
            {"state_bytes", or_null(state_bytes)},
            {"dead_letters", counts.dead_letters},
            {"tables", Json::array()},
            {"tasks", Json::array()},
            {"problems", Json::array()}};
  json.update(counts_json(counts));
  for (const auto& [table, its] : tables) json["tables"].emplace_back(Json{{"table", table}}).update(counts_json(its));
  for (const TaskState& task : tasks) json["tasks"].push_back(cli::to_json(task));
  for (const problems::Problem& open : problems) json["problems"].push_back(cli::to_json(open));
  if (!loads.empty()) json["loads"] = cli::to_json(loads);
  return json;
}

Json to_json(const std::vector<TableLoad>& loads) {
  const auto figures = [](const TableLoad& load) {
    return Json{{"rows", load.rows}, {"files", load.files}, {"bytes", load.size_bytes}};
  };
  Json json{{"completed", Json::array()}, {"in_progress", Json::array()}};
  TableLoad sum;
  for (const TableLoad& load : loads) {
    json[load.is_complete ? "completed" : "in_progress"]
        .emplace_back(Json{{"table", load.table}})
        .update(figures(load));
    sum.rows += load.rows;
    sum.files += load.files;
    sum.size_bytes += load.size_bytes;
  }
  Json summary{{"completed", json["completed"].size()}, {"in_progress", json["in_progress"].size()}};
  summary.update(figures(sum));
  json["summary"] = std::move(summary);
  return json;
}

Json to_json(const problems::Problem& problem) {
  return {{"table", problem.table}, {"code", problem.code}, {"text", problem.text}, {"since", problem.since_s}};
}

Json to_json(const TaskState& task) {
  const std::optional<double> left_s = task.seconds_left();
  return {{"kind", task.kind_name()},
          {"of", task.label},
          {"done", task.done},
          {"total", task.total == 0 ? Json() : Json(task.total)},
          {"seconds_left", left_s ? Json(std::llround(*left_s)) : Json()}};
}

std::string dump(const Json& json, int indent) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace) + '\n';
}

std::uint64_t folder_bytes(const std::filesystem::path& folder) {
  std::uint64_t bytes = 0;
  std::error_code error;
  for (std::filesystem::recursive_directory_iterator entry(folder, error), end; entry != end && !error;
       entry.increment(error)) {
    std::error_code gone;
    if (const std::uintmax_t size = entry->file_size(gone); !gone) bytes += size;
  }
  return bytes;
}

}  // namespace detoast::cli
