#include "statestore/rocks_errors.h"

#include <fmt/core.h>

#include <array>
#include <cerrno>
#include <system_error>

#include "processor/model/store_unavailable.h"

namespace detoast {
namespace {

struct Lack {
  int code;
  const char* fix;
};

constexpr const char* higher_file_limit = "Raise the limit on open files, as with ulimit -n; nothing is lost";
constexpr const char* more_rights = "Run as the user who owns the folder and its files; nothing is lost";
constexpr std::array lacks{Lack{EMFILE, higher_file_limit}, Lack{ENFILE, higher_file_limit}, Lack{EACCES, more_rights},
                           Lack{EPERM, more_rights}, Lack{ENOMEM, "Give it more memory; nothing is lost"}};

}  // namespace

void throw_store_error(const rocksdb::Status& status, const std::filesystem::path& folder) {
  const std::string text = status.ToString();
  // RocksDB calls it corruption when it cannot open a file that it knows of, and keeps the cause only as text.
  for (const auto& [code, fix] : lacks) {
    const std::string cause = std::generic_category().message(code);
    if (text.find(cause) != std::string::npos)
      throw StoreUnavailable(fmt::format("cannot use the state in {}: {}", folder.string(), cause), fix);
  }
  const std::string cause = fmt::format("the state in {} failed: {}", folder.string(), text);
  if (status.IsCorruption() || status.IsPathNotFound())
    throw Error(ErrorKind::failed, cause,
                "Restore the folder from a copy, or remove it to start with no stored values");
  throw StoreUnavailable(cause, status.IsNoSpace()
                                    ? "Free some space there, then start again; nothing is lost"
                                    : "Check the folder's disk and permissions, then start again; nothing is lost");
}

}  // namespace detoast
