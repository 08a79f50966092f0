#include "cli/substitution.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <optional>

#include "detoast/error.h"
#include "processor/base/file.h"

namespace detoast::cli {
namespace {

/// What stands between the braces; nothing if it is none of ours.
std::optional<std::string> value_of(const std::string& reference, const std::string& place) {
  constexpr std::string_view file_prefix = "file:";
  if (reference.starts_with(file_prefix)) return read_secret(reference.substr(file_prefix.size()), place);
  const std::size_t fallback = reference.find(":-");
  const std::string name = reference.substr(0, fallback);
  if (name.empty() || std::isdigit(static_cast<unsigned char>(name[0])) != 0 ||
      !std::ranges::all_of(name, [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; })) {
    return std::nullopt;
  }
  const char* const value = std::getenv(name.c_str());
  if (fallback != std::string::npos && (value == nullptr || *value == '\0')) return reference.substr(fallback + 2);
  if (value != nullptr) return value;
  if (std::ranges::any_of(name, [](unsigned char c) { return std::islower(c) != 0; })) return std::nullopt;
  throw Error(ErrorKind::usage, fmt::format("{} uses the variable {}, which is not set", place, name),
              "Set it, or put the value in single quotes to have it taken as it stands");
}

}  // namespace

std::string read_secret(const std::string& path, const std::string& place) {
  std::string text;
  try {
    text = read_file(path, std::size_t{64} << 10U);
  } catch (const Error& error) {
    // The secret itself may have been given in place of the path.
    std::string cause = error.cause();
    if (const std::size_t start = cause.find(path); start != std::string::npos)
      cause.replace(start, path.size(), "its file");
    throw Error(ErrorKind::usage, fmt::format("{}: {}", place, cause),
                "Check the path, and that this user may read it");
  }
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  text.erase(std::min(text.find_first_of("\r\n", text.find_last_not_of(" \t\r\n") + 1), text.size()));
  if (text.ends_with(' ') || text.ends_with('\t')) {
    throw Error(ErrorKind::usage, fmt::format("{} names {}, whose line ends with a space", place, path),
                "Remove that. If it is a part of the value, give the value in another way");
  }
  if (text.empty() || text.find_first_of(std::string_view("\r\n\0", 3)) != std::string::npos) {
    throw Error(ErrorKind::usage, fmt::format("{} names {}, which is not one line of text", place, path),
                "Put only the value there, as UTF-8");
  }
  return text;
}

std::string substituted(std::string_view value, const std::string& place) {
  std::string result;
  for (std::size_t start = 0; (start = value.find("${")) != std::string_view::npos;) {
    const std::size_t end = value.find('}', start);
    const bool is_escaped = value.substr(0, start).ends_with('$');
    if (!is_escaped && end == std::string_view::npos && value.substr(start).starts_with("${file:"))
      throw Error(ErrorKind::usage, place + " lacks the } of a ${file:PATH}");
    const std::optional<std::string> found =
        is_escaped || end == std::string_view::npos
            ? std::nullopt
            : value_of(std::string(value.substr(start + 2, end - start - 2)), place);
    result.append(value.substr(0, start)).append(found.value_or(is_escaped ? "{" : "${"));
    value.remove_prefix(found ? end + 1 : start + 2);
  }
  return result.append(value);
}

}  // namespace detoast::cli
