#include "cli/commands.h"
#include "cli/state_view.h"
#include "processor/column_rules.h"
#include "processor/log.h"
#include "statestore/request_folder.h"
#include "statestore/state_folder.h"

namespace detoast::cli {
namespace {

void warn_of_unknown_tables(const std::string& folder, const std::vector<std::string>& names) {
  std::vector<std::string> unknown;
  try {
    inspect(folder, [&](Store& /*store*/, Inspection& state) {
      unknown = names;
      for (const auto& entry : state.tables()) {
        std::erase_if(unknown, [&](const std::string& name) { return may_name_table(name, entry.second.label); });
      }
    });
  } catch (const Error&) {
    // Forgetting is the remedy for a damaged state.
    return;
  }
  for (const std::string& name : unknown) log::warn("this state has no table " + name + "; see detoast status");
}

int run(const Arguments& arguments) {
  const std::string folder = arguments.text("state");
  const std::string pipeline = StateFolder::read_pipeline(folder);
  RequestFolder(folder).leave(ForgetRequest{arguments.texts("table")});
  log::info("left the request for the pipeline (" + pipeline + "), which carries it out now or at its next start");
  if (pipeline.starts_with(relay_pipeline)) log::info("the rest of the group hears of it only once this instance runs");
  if (arguments.has("table")) warn_of_unknown_tables(folder, arguments.texts("table"));
  return 0;
}

}  // namespace

Command state_forget_command() {
  return {"state forget",
          "Have a pipeline forget stored values, whether or not it is running.",
          "--state DIR [--table SCHEMA.TABLE...]",
          "detoast state forget --state ./state --table public.products",
          {state_option,
           {"table", "SCHEMA.TABLE", "forget this table, or those of a pattern, not all", nullptr,
            Option::Count::repeated}},
          nullptr,
          run};
}

}  // namespace detoast::cli
