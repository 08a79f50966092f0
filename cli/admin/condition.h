#pragma once

#include <nlohmann/json_fwd.hpp>

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "connectors/kit/load_board.h"
#include "connectors/kit/monitoring.h"
#include "processor/base/problems.h"
#include "processor/base/task.h"
#include "processor/stage/loop/gauges.h"

namespace detoast::cli {

using Json = nlohmann::ordered_json;

/// All that is known about a running pipeline. It holds no row value.
struct Condition : Gauges, Probes {
  /// How old the newest change that has been handled is; zero if no more have come.
  std::optional<double> lag_s() const;
  /// Why it is not doing its work; empty if it is.
  std::vector<std::string> obstacles() const;
  /// As /status gives it.
  Json to_json() const;

  std::vector<TaskState> tasks;
  /// The servers that are being waited for.
  std::vector<std::string> waits;
  std::vector<problems::Problem> problems;
  std::vector<TableLoad> loads;
};

Json to_json(const TaskState& task);
Json to_json(const std::vector<TableLoad>& loads);
Json to_json(const problems::Problem& problem);
/// With a line's end, and any text that is not UTF-8 mended.
std::string dump(const Json& json, int indent = -1);
/// It allows for files that go meanwhile.
std::uint64_t folder_bytes(const std::filesystem::path& folder);

}  // namespace detoast::cli
