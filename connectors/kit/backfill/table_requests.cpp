#include "connectors/kit/backfill/table_requests.h"

#include <fmt/core.h>

#include "processor/base/codes.h"
#include "processor/base/counted.h"
#include "processor/base/log.h"
#include "processor/base/problems.h"

namespace detoast {
namespace {

void want_keys(const BackfillRequest& request, const RequestedTable& found, BackfilledTable& table) {
  const std::string& label = table.identity.label;
  Backfill& backfill = table.backfill;
  if (!backfill.is_pending() || backfill.signature.empty()) backfill.signature = found.key_signature();
  std::size_t taken = 0;
  for (std::size_t i = 0; i < request.keys.size(); ++i) {
    try {
      for (const std::string& key : found.parse_keys(request.keys[i])) backfill.want(key, request.is_silent);
      ++taken;
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::input) throw;
      log::warn(fmt::format("key {} of a backfill request for {} is left out: {}", i + 1, label, error.what()));
    }
  }
  if (taken > 0) log::info(fmt::format("backfilling {} of {}", counted(taken, "key"), label));
}

}  // namespace

void start_backfill(const BackfillRequest& request, const RequestedTable& found, BackfilledTable& table) {
  const std::string& label = table.identity.label;
  Backfill& backfill = table.backfill;
  const bool is_scan = request.keys.empty();
  if (found.exists && found.is_in_table_sink && is_scan && !request.is_silent && (request.prunes || !found.can_scan)) {
    log::info(fmt::format("backfilling {}, and removing the rows that only the sink has", label));
    backfill.rows_per_s = request.rows_per_s;
    return found.read_again(new_reading_order(true));
  }
  if (request.prunes && !found.is_in_table_sink) log::warn_once("--prune has no effect, since the sink has no tables");
  if (!found.can_scan) return log::warn(label + " is gone or has no key, so it cannot be backfilled");
  if (is_scan && request.is_silent && !backfill.is_silent()) {
    return log::warn(
        fmt::format("a backfill is sending rows of {}, so the silent one is left out; ask again after it", label));
  }
  if (is_scan && request.is_silent && !found.needs_state) {
    return log::warn(
        fmt::format("a silent backfill of {} has no effect, since the source withholds none of its values", label));
  }
  if (is_scan || !backfill.scan) backfill.rows_per_s = request.rows_per_s;
  if (!is_scan) return want_keys(request, found, table);
  backfill.start_scan(false, request.is_silent);
  announce_backfill(table);
}

void cancel_backfill(BackfilledTable& table, bool was_parked) {
  const std::string& label = table.identity.label;
  Backfill& backfill = table.backfill;
  log::info(fmt::format("cancelled the backfill of {} after {}", label, counted(backfill.rows_read, "row")));
  if (backfill.scan && (was_parked || !backfill.scan->order.empty())) {
    problems::report(codes::values_may_differ, label,
                     fmt::format("the sink lacks changes of {} that the cancelled backfill was to bring. Run detoast "
                                 "backfill, with --prune for a table sink",
                                 label));
  }
  backfill.cancel();
}

void announce_backfill(const BackfilledTable& table) {
  const std::optional<Backfill::Scan>& scan = table.backfill.scan;
  if (!scan) return;
  log::info_about(table.identity.label,
                  fmt::format("backfilling {}{}{}", table.identity.label, scan->is_silent ? " into the state only" : "",
                              scan->has_begun() ? " from where it stopped" : ""));
}

}  // namespace detoast
