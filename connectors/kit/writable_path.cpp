#include "connectors/kit/writable_path.h"

#include <fmt/core.h>
#include <unistd.h>

#include "detoast/error.h"

namespace detoast {

std::filesystem::path nearest_existing(const std::string& given) {
  std::error_code error;
  std::filesystem::path path = std::filesystem::absolute(given, error);
  while (!std::filesystem::exists(path, error) && path.has_relative_path()) path = path.parent_path();
  return path;
}

void check_writable(const std::string& path) {
  if (access(nearest_existing(path).c_str(), W_OK) == 0) return;
  throw Error(ErrorKind::usage, fmt::format("this user cannot write to {}", path), "Run as its owner, or name another");
}

}  // namespace detoast
