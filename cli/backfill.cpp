#include <fmt/core.h>

#include "cli/admin/backfill_request.h"
#include "cli/commands.h"
#include "cli/state_view.h"
#include "connectors/all.h"
#include "connectors/kit/poll/polling.h"
#include "detoast/error.h"
#include "processor/base/log.h"
#include "statestore/request_folder.h"
#include "statestore/state_folder.h"

namespace detoast::cli {
namespace {

constexpr std::size_t max_rate = 1'000'000'000;

int run_backfill(const Arguments& arguments) {
  BackfillRequest request{arguments.texts("table"), arguments.texts("key")};
  request.cancels = arguments.has("cancel");
  request.is_silent = arguments.has("silent");
  request.prunes = arguments.has("prune");
  if (arguments.has("rate")) request.rows_per_s = arguments.count("rate", 0, max_rate);
  if (request.cancels && (arguments.has("key") || arguments.has("rate") || request.is_silent || request.prunes)) {
    throw Error(ErrorKind::usage, "--cancel ends whole backfills", "Leave out --key, --rate, --silent and --prune");
  }
  check_keys(request);
  const std::string folder = arguments.text("state");
  const std::string pipeline = StateFolder::read_pipeline(folder);
  if (pipeline == polling_pipeline) {
    throw Error(ErrorKind::usage, fmt::format("{} belongs to a {}, which has no backfills", folder, pipeline),
                "To have rows sent again, set their column published back to 0");
  }
  if (const PipelineType* type = all_connectors().pipeline_type(pipeline); type == nullptr || !type->is_capture) {
    throw Error(ErrorKind::usage, fmt::format("only capture can backfill, and {} belongs to {}", folder, pipeline),
                "Ask Debezium for a snapshot instead");
  }
  RequestFolder(folder).leave(request);
  log::info("left the request for the pipeline (" + pipeline + "), which carries it out now or at its next start");
  warn_of_unknown_tables(folder, request.tables, [](Store& store, Inspection&) { return captured_tables(store); });
  return 0;
}

}  // namespace

Command backfill_command() {
  using Count = Option::Count;
  return {"backfill",
          "Have capture read rows again while changes keep flowing, whether or not it is running.",
          "--state DIR [--table SCHEMA.TABLE... [--key JSON...]] [--rate ROWS] [--silent | --prune] [--cancel]",
          "detoast backfill --state ./state --table public.products --rate 5000",
          {{"state", "DIR", "the capture's state folder", nullptr, Count::required},
           {"table", "SCHEMA.TABLE", "read this table, or those of a pattern, not all", nullptr, Count::repeated},
           {"key", "JSON", R"(read only this row of the table, such as {"id":1})", nullptr, Count::repeated},
           {"rate", "ROWS", "read at most this many rows a second; 0 is no limit"},
           {"silent", nullptr, "read the rows only into the state, and send none"},
           {"prune", nullptr, "also remove the rows that a table sink has and the source does not"},
           {"cancel", nullptr, "end the tables' backfills"}},
          nullptr,
          run_backfill};
}

}  // namespace detoast::cli
