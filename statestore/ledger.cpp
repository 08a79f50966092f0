#include "statestore/ledger.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "detoast/error.h"
#include "processor/base/file.h"

namespace detoast {

Ledger::Ledger(const std::filesystem::path& state_folder) : path_(state_folder / file_name) {
  if (std::error_code error; !std::filesystem::exists(path_, error)) return;
  try {
    nlohmann::json::parse(read_file(path_)).at("made").get_to(entries_);
  } catch (const nlohmann::json::exception&) {
    throw Error(ErrorKind::failed, fmt::format("{} is damaged", path_.string()),
                "Remove it; teardown then leaves what it listed");
  }
}

void Ledger::add(const std::string& entry) {
  const std::lock_guard lock(mutex_);
  if (!entries_.insert(entry).second) return;
  replace_file(path_,
               nlohmann::json{{"made", entries_}}.dump(2, ' ', false, nlohmann::json::error_handler_t::replace) + '\n');
}

}  // namespace detoast
