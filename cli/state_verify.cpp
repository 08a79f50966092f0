#include <fmt/core.h>

#include <algorithm>

#include "cli/commands.h"
#include "cli/state_view.h"
#include "processor/base/counted.h"
#include "processor/base/report.h"
#include "statestore/state_folder.h"

namespace detoast::cli {
namespace {

int run_state_verify(const Arguments& arguments) {
  const std::string folder = arguments.text("state");
  Inspection::Verdict verdict;
  inspect(folder, [&](Store&, Inspection& state) { verdict = state.verify(); });
  // Under a running pipeline a row can seem damaged because its files have moved on. It may have stopped since.
  for (int look = 0; look < 4 && !verdict.damaged_keys.empty(); ++look) {
    const bool may_move = StateFolder::is_in_use(folder);
    inspect(folder, [&](Store&, Inspection& state) {
      std::erase_if(verdict.damaged_keys, [&](const std::string& key) { return state.is_sound(key); });
    });
    if (!may_move) break;
  }
  print(fmt::format("checked {} and {}\n", counted(verdict.rows, "row"), counted(verdict.long_values, "long value")));
  if (verdict.damaged_keys.empty()) return 0;
  for (const auto& [table, rows] : verdict.damaged) print(fmt::format("{}: {} damaged\n", table, counted(rows, "row")));
  throw Error(
      ErrorKind::failed, "the state is damaged",
      "Check the disk. Then run detoast state forget, or stop the pipeline and remove db and any db-N in its folder");
}

}  // namespace

Command state_verify_command() {
  return {"state verify",  "Check every stored value against its hash.",
          "--state DIR",   "detoast state verify --state ./state",
          {state_option},  nullptr,
          run_state_verify};
}

}  // namespace detoast::cli
