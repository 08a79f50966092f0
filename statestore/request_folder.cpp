#include "statestore/request_folder.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>
#include <unistd.h>

#include <chrono>

#include "detoast/error.h"
#include "processor/file.h"

namespace detoast {
namespace {

namespace fs = std::filesystem;

void check(const std::error_code& error, const fs::path& path) {
  if (!error) return;
  throw Error(ErrorKind::failed, fmt::format("cannot use {}: {}", path.string(), error.message()),
              "Run as the user who owns the state folder");
}

ForgetRequest read_request(const fs::path& path) {
  try {
    return {nlohmann::json::parse(read_file(path)).at("forget").get<std::vector<std::string>>()};
  } catch (const nlohmann::json::exception&) {
    throw Error(ErrorKind::failed, fmt::format("the request {} is damaged or from a newer detoast", path.string()),
                "Remove the file and ask again");
  }
}

}  // namespace

RequestFolder::RequestFolder(const fs::path& state_folder) : folder_(state_folder / "requests") {
  std::error_code error;
  if (fs::create_directory(folder_, error)) sync_parent(folder_);
  check(error, folder_);
}

void RequestFolder::leave(const ForgetRequest& request) const {
  const auto now = std::chrono::system_clock::now().time_since_epoch().count();
  const nlohmann::json body{{"forget", request.tables}};
  replace_file(folder_ / fmt::format("{}-{}.json", now, getpid()),
               body.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace) + "\n");
}

std::vector<ForgetRequest> RequestFolder::take() {
  std::vector<ForgetRequest> requests;
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder_, error)) {
    if (entry.path().extension() == ".json" && taken_.insert(entry.path()).second) {
      requests.push_back(read_request(entry.path()));
    }
  }
  check(error, folder_);
  return requests;
}

void RequestFolder::settle() {
  for (const fs::path& path : taken_) {
    std::error_code error;
    fs::remove(path, error);
    check(error, path);
  }
  taken_.clear();
}

}  // namespace detoast
