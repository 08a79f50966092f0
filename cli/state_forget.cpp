#include "cli/commands.h"
#include "cli/state_view.h"
#include "processor/log.h"
#include "statestore/request_folder.h"
#include "statestore/state_folder.h"

namespace detoast::cli {
namespace {

int run(const Arguments& arguments) {
  const std::string folder = arguments.text("state");
  const std::string pipeline = StateFolder::read_pipeline(folder);
  RequestFolder(folder).leave(ForgetRequest{arguments.texts("table")});
  log::info("left the request for the pipeline (" + pipeline + "), which carries it out now or at its next start");
  if (pipeline.starts_with(relay_pipeline)) log::info("the rest of the group hears of it only once this instance runs");
  return 0;
}

}  // namespace

Command state_forget_command() {
  return {"state forget",
          "Have a pipeline forget stored values, whether or not it is running.",
          "--state DIR [--table SCHEMA.TABLE...]",
          "detoast state forget --state ./state --table public.products",
          {state_option,
           {"table", "SCHEMA.TABLE", "forget this table's values, not all", nullptr, Option::Count::repeated}},
          nullptr,
          run};
}

}  // namespace detoast::cli
