#include "statestore/request_folder.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>
#include <unistd.h>

#include <algorithm>
#include <chrono>

#include "detoast/error.h"
#include "processor/base/file.h"

namespace detoast {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;
using Texts = std::vector<std::string>;

constexpr std::string_view forget_extension = ".json";
constexpr std::string_view backfill_extension = ".backfill";
// More than a command line can hold.
constexpr std::size_t max_request_bytes = std::size_t{16} << 20U;

void check(const std::error_code& error, const fs::path& path) {
  if (!error) return;
  throw Error(ErrorKind::failed, fmt::format("cannot use {}: {}", path.string(), error.message()),
              "Run as the user who owns the state folder");
}

std::string dumped(const Json& body) { return body.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n"; }

template <class Read>
auto read_request(const fs::path& path, const Read& read) {
  try {
    return read(Json::parse(read_file(path, max_request_bytes)));
  } catch (const Json::exception&) {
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

void RequestFolder::write(std::string_view extension, const std::string& body) const {
  const auto now = std::chrono::system_clock::now().time_since_epoch().count();
  replace_file(folder_ / fmt::format("{}-{}{}", now, getpid(), extension), body);
}

void RequestFolder::leave(const ForgetRequest& request) const {
  write(forget_extension, dumped({{"forget", request.tables}}));
}

void RequestFolder::leave(const BackfillRequest& request) const {
  write(backfill_extension, dumped({{"tables", request.tables},
                                    {"keys", request.keys},
                                    {"rate", request.rows_per_s},
                                    {"cancel", request.cancels},
                                    {"silent", request.is_silent},
                                    {"prune", request.prunes}}));
}

std::size_t RequestFolder::count_backfills(const fs::path& state_folder) {
  std::error_code error;
  const auto is_backfill = [](const fs::directory_entry& entry) {
    return entry.path().extension() == backfill_extension;
  };
  return static_cast<std::size_t>(
      std::ranges::count_if(fs::directory_iterator(state_folder / "requests", error), is_backfill));
}

std::vector<fs::path> RequestFolder::take_files(std::string_view extension) {
  std::vector<fs::path> paths;
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder_, error)) {
    if (entry.path().extension() == extension && taken_.insert(entry.path()).second) paths.push_back(entry.path());
  }
  check(error, folder_);
  std::ranges::sort(paths);
  return paths;
}

std::vector<ForgetRequest> RequestFolder::take() {
  std::vector<ForgetRequest> requests;
  for (const fs::path& path : take_files(forget_extension)) {
    requests.push_back({read_request(path, [](const Json& body) { return body.at("forget").get<Texts>(); })});
  }
  return requests;
}

std::vector<BackfillRequest> RequestFolder::take_backfills() {
  std::vector<BackfillRequest> requests;
  for (const fs::path& path : take_files(backfill_extension)) {
    requests.push_back(read_request(path, [](const Json& body) {
      BackfillRequest request;
      body.at("tables").get_to(request.tables);
      body.at("keys").get_to(request.keys);
      body.at("rate").get_to(request.rows_per_s);
      body.at("cancel").get_to(request.cancels);
      request.is_silent = body.value("silent", false);
      request.prunes = body.value("prune", false);
      return request;
    }));
  }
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
