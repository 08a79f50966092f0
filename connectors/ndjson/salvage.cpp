#include "connectors/ndjson/salvage.h"

namespace detoast {
namespace {

constexpr std::size_t max_bytes = std::size_t{16} << 10U;
constexpr std::size_t max_starts = 32;
// Deep enough for the columns of an envelope's row.
constexpr std::size_t max_depth = 2;
// What every shape needs in order to be recognised. Members that the line has itself come first, and win.
constexpr std::string_view ending = R"(,"op":"u","value":null,"payload":null})";

}  // namespace

std::vector<std::string> salvaged_starts(std::string_view line) {
  line = line.substr(0, max_bytes);
  std::vector<std::string> starts;
  std::string closers;
  bool in_string = false;
  for (std::size_t at = 0; at < line.size() && starts.size() < max_starts; ++at) {
    const char c = line[at];
    if (in_string && c == '\\') {
      ++at;
    } else if (in_string || c == '"') {
      in_string = in_string != (c == '"');
    } else if (c == '{' || c == '[') {
      closers += c == '{' ? '}' : ']';
    } else if (closers.empty()) {
      if (c == '\t') starts.emplace_back(line.substr(0, at + 1));
    } else if (c == '}' || c == ']') {
      closers.pop_back();
    } else if (c == ',' && closers.size() <= max_depth) {
      starts.push_back(std::string(line.substr(0, at)).append(closers, 1).append(ending));
    }
  }
  return starts;
}

}  // namespace detoast
