#include "cli/admin/status_file.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <fstream>

namespace detoast::cli {
namespace {

/// True if it has all that `model` has, with the same types. An array's model has one element. Where the model has
/// -1, null fits too.
bool has_shape(const Json& value, const Json& model) {
  if (model.is_number()) return value.is_number() || (value.is_null() && model < 0);
  if (value.type() != model.type()) return false;
  if (model.is_array()) return std::ranges::all_of(value, [&](const Json& each) { return has_shape(each, model[0]); });
  if (!model.is_object()) return true;
  for (const auto& [name, part] : model.items()) {
    if (!value.contains(name) || !has_shape(value[name], part)) return false;
  }
  return true;
}

}  // namespace

Json StatusFile::read(const std::filesystem::path& state_folder) {
  const Json model = Json::parse(R"({
      "written_at": 0, "ready": true, "reasons": [""], "dead_letters": 0,
      "lag_seconds": -1, "lag_bytes": -1, "lag_records": -1, "retained_wal_bytes": -1,
      "tables": [{"table": "", "events": 0, "filled": 0, "looked_up": 0, "unresolved": 0}], "tasks": [{"of": ""}]})");
  std::ifstream file(state_folder / name);
  Json status = Json::parse(file, nullptr, false);
  return has_shape(status, model) ? status : Json::object();
}

StatusFile::StatusFile(const std::filesystem::path& state_folder) : path_(state_folder / name) {
  const Json status = read(state_folder);
  for (const Json& table : status.value("tables", Json::array())) {
    const Counts counts{table["events"], table["filled"], table["looked_up"], table["unresolved"]};
    earlier_[table["table"].get<std::string>()] = counts;
  }
  earlier_dead_letters_ = status.value("dead_letters", std::uint64_t{0});
}

void StatusFile::write(Condition condition) const {
  for (const auto& [table, counts] : earlier_) {
    condition.tables[table] += counts;
    condition.counts += counts;
  }
  condition.counts.dead_letters += earlier_dead_letters_;
  Json status = condition.to_json();
  status["written_at"] = std::chrono::system_clock::to_time_t(std::chrono::system_clock::now());
  const std::filesystem::path temporary = path_.string() + ".tmp";
  std::ofstream file(temporary);
  file << dump(status);
  file.close();
  std::error_code ignored;
  if (file) std::filesystem::rename(temporary, path_, ignored);
}

}  // namespace detoast::cli
