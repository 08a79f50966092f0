#include "formats/debezium/settings/references.h"

#include <fmt/core.h>

#include <cstdlib>

#include "detoast/error.h"
#include "formats/debezium/config/settings_file.h"
#include "processor/base/file.h"

namespace detoast {
namespace {

std::string read_referred_file(const std::filesystem::path& path) {
  try {
    return read_file(path);
  } catch (const Error& error) {
    throw Error(ErrorKind::usage, error.cause(), "Copy the file from the Connect worker");
  }
}

std::string resolve(std::string_view provider, std::string_view rest) {
  const std::size_t colon = rest.rfind(':');
  const std::string key(rest.substr(colon + 1));
  if (provider == "env") {
    if (const char* const value = std::getenv(key.c_str())) return value;
    throw Error(ErrorKind::usage, fmt::format("the variable {:.100} is not set", key),
                "Set it as the Connect worker has it");
  }
  // What only looks like a reference may be a password.
  if (colon == std::string_view::npos || (provider != "file" && provider != "dir" && provider != "directory")) {
    throw Error(ErrorKind::usage, "it has a ${...} of another provider than env, file or dir",
                "Put the value in a variable, and write ${env:NAME}");
  }
  const std::filesystem::path path(rest.substr(0, colon));
  if (provider != "file") return read_referred_file(path / key);
  const ConnectorSettings entries = parse_properties(read_referred_file(path));
  if (const auto found = entries.find(key); found != entries.end()) return found->second;
  throw Error(ErrorKind::usage, fmt::format("{} has no entry {:.100}", path.string(), key), "Add it");
}

}  // namespace

std::string resolve_references(std::string_view text) {
  std::string resolved;
  for (;;) {
    const std::size_t start = text.find("${");
    const std::size_t end = text.find('}', start);
    if (end == std::string_view::npos) return resolved.append(text);
    const std::string_view inside = text.substr(start + 2, end - start - 2);
    const std::size_t colon = inside.find(':');
    resolved += text.substr(0, colon == std::string_view::npos ? end + 1 : start);
    if (colon != std::string_view::npos) resolved += resolve(inside.substr(0, colon), inside.substr(colon + 1));
    text.remove_prefix(end + 1);
  }
}

}  // namespace detoast
