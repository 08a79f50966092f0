#include "cli/admin/status_file.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <ctime>
#include <fstream>

#include "statestore/state_folder.h"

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

Json error_json(const Error& error) {
  const auto or_null = [](std::string_view text) { return text.empty() ? Json() : Json(text); };
  return {{"code", error.code()},
          {"cause", error.cause()},
          {"fix", error.fix()},
          {"table", or_null(error.table())},
          {"position", or_null(error.position())},
          {"at", std::time(nullptr)}};
}

std::string without_secrets(const std::string& sink) {
  const std::size_t scheme_end = sink.find("://");
  if (scheme_end == std::string::npos) return sink == "-" ? "stdout" : sink;
  const std::size_t query = std::min(sink.find('?'), sink.size());
  const std::size_t login_end = sink.rfind('@');
  const std::size_t place = login_end == std::string::npos ? scheme_end + 3 : login_end + 1;
  // An @ after the ? may be in a password on either side of that.
  return sink.substr(0, scheme_end + 3) + (place <= query ? sink.substr(place, query - place) : "...");
}

void save(const std::filesystem::path& path, const Json& status) {
  const std::filesystem::path temporary = path.string() + ".tmp";
  std::ofstream file(temporary);
  file << dump(status);
  file.close();
  std::error_code ignored;
  if (file) std::filesystem::rename(temporary, path, ignored);
}

}  // namespace

Json StatusFile::read(const std::filesystem::path& state_folder) {
  const Json model = Json::parse(R"({
      "written_at": 0, "ready": true, "reasons": [""], "dead_letters": 0,
      "lag_seconds": -1, "lag_bytes": -1, "lag_records": -1, "retained_wal_bytes": -1,
      "tables": [{"table": "", "events": 0, "filled": 0, "looked_up": 0, "unresolved": 0}], "tasks": [{"of": ""}]})");
  std::ifstream file(state_folder / name);
  Json status = Json::parse(file, nullptr, false);
  if (!has_shape(status, model)) return Json::object();
  // A file of 0.1.0 lacks these.
  const Json later = Json::parse(R"({"has_ended": true, "admin": "", "sink": "",
      "error": {"code": "", "cause": "", "fix": "", "at": 0},
      "problems": [{"table": "", "code": "", "text": ""}],
      "loads": {"completed": [{"table": "", "rows": 0, "files": 0, "bytes": 0}],
                "in_progress": [{"table": "", "rows": 0, "files": 0, "bytes": 0}],
                "summary": {"completed": 0, "in_progress": 0, "rows": 0, "files": 0, "bytes": 0}}})");
  for (const auto& [member, shape] : later.items()) {
    if (status.contains(member) && !has_shape(status[member], shape)) status.erase(member);
  }
  return status;
}

StatusFile::StatusFile(const std::filesystem::path& state_folder, const std::string& sink)
    : path_(state_folder / name), sink_(without_secrets(sink)) {
  const Json status = read(state_folder);
  for (const Json& table : status.value("tables", Json::array())) {
    const Counts counts{table["events"], table["filled"], table["looked_up"], table["unresolved"]};
    earlier_[table["table"].get<std::string>()] = counts;
  }
  earlier_dead_letters_ = status.value("dead_letters", std::uint64_t{0});
  earlier_error_ = dump(status.value("error", Json()));
}

Json StatusFile::status_of(Condition condition) const {
  for (const auto& [table, counts] : earlier_) {
    condition.tables[table] += counts;
    condition.counts += counts;
  }
  condition.counts.dead_letters += earlier_dead_letters_;
  Json status = condition.to_json();
  status["written_at"] = std::time(nullptr);
  status["has_ended"] = false;
  status["error"] = condition.phase == Gauges::Phase::starting ? Json::parse(earlier_error_) : Json();
  if (!sink_.empty()) status["sink"] = sink_;
  if (!admin_.empty()) status["admin"] = admin_;
  return status;
}

void StatusFile::write(Condition condition) const { save(path_, status_of(std::move(condition))); }

void StatusFile::write_last(Condition condition, const std::optional<Error>& error) const {
  Json status = status_of(std::move(condition));
  status["has_ended"] = true;
  status["error"] = error ? error_json(*error) : Json();
  save(path_, status);
}

void StatusFile::add_failure(const std::filesystem::path& state_folder, const Error& error) {
  Json status = state_folder.empty() ? Json::object() : read(state_folder);
  if (status.empty() || StateFolder::is_in_use(state_folder)) return;
  status["has_ended"] = true;
  status["error"] = error_json(error);
  save(state_folder / name, status);
}

}  // namespace detoast::cli
