#include "connectors/postgres/capture/reading_plan.h"

#include <fmt/core.h>

#include "connectors/kit/backfill/table_requests.h"
#include "connectors/postgres/capture/copy_watch.h"

namespace detoast::postgres {
namespace {

SnapshotSettings::Mode mode_of(const CapturedTable& table, const SnapshotSettings& snapshot,
                               const TableFindings& found) {
  using Mode = SnapshotSettings::Mode;
  if (found.was_sent_by_connector && table.told_to_sink != rows_are_due) return Mode::silent;
  return snapshot.tables.empty() || snapshot.tables.matches(table.identity.label) ? snapshot.mode : Mode::never;
}

bool sends_again(const CaptureOptions& options, const Continuity& past) {
  using Again = SnapshotSettings::Again;
  const Again again = options.settings->snapshot.again;
  return again == Again::at_each_start ? !options.has_run : again == Again::after_gap && past.has_gap;
}

void plan_copy(CapturedTable& table, const std::string& drift, const CaptureOptions& options) {
  const std::string& told = table.told_to_sink;
  const bool is_new_order = orders_reading(told) && !(table.backfill.scan && table.backfill.scan->order == told);
  if (!table.can_scan) table.backfill.cancel();
  if (is_new_order || (!table.can_scan && told == rows_are_due)) table.read_again(told);
  if (!drift.empty()) start_reading_again(table, drift, options);
}

}  // namespace

void plan_reading(CapturedTable& table, const CaptureOptions& options, const Continuity& past,
                  const TableFindings& found) {
  const bool has_key = table.can_scan;
  using Mode = SnapshotSettings::Mode;
  const SnapshotSettings& snapshot = options.settings->snapshot;
  const Mode mode = mode_of(table, snapshot, found);
  // Only a snapshot can send the rows of the user's query.
  const bool can_scan = has_key && !snapshot.queries.contains(table.identity.label);
  Backfill& backfill = table.backfill;
  bool& is_done = table.note.snapshot_is_done;
  if (past.takes_over) {
    backfill.cancel();
    if (table.told_to_sink == rows_are_due && can_scan) backfill.start_scan(false);
    is_done = table.told_to_sink == rows_are_read || backfill.scan;
    if (table.told_to_sink == rows_are_read && has_key && (mode != Mode::never || snapshot.is_silent_on_takeover))
      backfill.start_scan(false, true);
  }
  const bool is_unfinished = backfill.scan && backfill.scan->is_initial;
  if (is_unfinished && mode != Mode::initial) backfill.cancel();
  if ((is_unfinished || !is_done) && mode == Mode::silent && has_key) backfill.start_scan(false, true);
  // Rows may have moved unseen.
  if (backfill.is_pending() && past.has_gap) backfill.start_scan(false, backfill.is_silent());
  if (mode == Mode::initial && (found.was_republished || (is_done && sends_again(options, past)))) {
    if (can_scan) backfill.start_scan(false);
    is_done &= can_scan || !sends_again(options, past);
  }
  is_done |= mode != Mode::initial;
  if (table.copy) plan_copy(table, found.drift, options);

  // A snapshot of a table that appears during a run would hold up the others.
  if (!is_done && can_scan && !found.has_exact_view &&
      (backfill.scan || options.keeps_copy || past.takes_over || options.has_run)) {
    if (!backfill.scan || backfill.scan->is_silent) backfill.start_scan(true);
    is_done = true;
  }
  if (is_done) announce_backfill(table);
}

}  // namespace detoast::postgres
