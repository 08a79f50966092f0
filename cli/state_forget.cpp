#include "cli/commands.h"
#include "cli/state_view.h"
#include "connectors/all.h"
#include "processor/base/log.h"
#include "statestore/request_folder.h"
#include "statestore/state_folder.h"

namespace detoast::cli {
namespace {

std::vector<std::string> stored_tables(Store& /*store*/, Inspection& state) {
  std::vector<std::string> labels;
  for (const auto& entry : state.tables()) labels.push_back(entry.second.label);
  return labels;
}

int run_state_forget(const Arguments& arguments) {
  const std::string folder = arguments.text("state");
  const std::string pipeline = StateFolder::read_pipeline(folder);
  RequestFolder(folder).leave(ForgetRequest{arguments.texts("table")});
  log::info("left the request for the pipeline (" + pipeline + "), which carries it out now or at its next start");
  if (const PipelineType* type = all_connectors().pipeline_type(pipeline); type != nullptr && !type->is_capture)
    log::info("the rest of the group hears of it only once this instance runs");
  warn_of_unknown_tables(folder, arguments.texts("table"), stored_tables);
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
          run_state_forget};
}

}  // namespace detoast::cli
