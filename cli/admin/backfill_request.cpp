#include "cli/admin/backfill_request.h"

#include <fmt/core.h>

#include "detoast/error.h"
#include "formats/json/json_index.h"

namespace detoast::cli {

void check_keys(const BackfillRequest& request) {
  constexpr std::size_t max_keys = 10'000;
  if (request.prunes && (request.is_silent || !request.keys.empty()))
    throw Error(ErrorKind::usage, "--prune works on the whole of a sink's table", "Leave out --key and --silent");
  if (request.keys.empty()) return;
  if (request.tables.size() != 1) throw Error(ErrorKind::usage, "--key needs exactly one --table");
  if (request.keys.size() > max_keys) {
    throw Error(ErrorKind::usage, fmt::format("a request takes at most {} keys", max_keys),
                "Ask several times, or for the whole table");
  }
  JsonIndex index;
  for (std::size_t i = 0; i < request.keys.size(); ++i) {
    Arena arena;
    try {
      if (index.parse(arena.copy(request.keys[i])).is(JsonType::object)) continue;
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::input) throw;
    }
    throw Error(ErrorKind::usage, fmt::format("--key number {} is not a JSON object", i + 1),
                R"(Write it as in events, like '{"id":1}')");
  }
}

}  // namespace detoast::cli
