#include "connectors/postgres/capture/captured_table.h"

#include <fmt/core.h>

#include "processor/base/codes.h"
#include "processor/base/joined.h"
#include "processor/base/problems.h"

namespace detoast::postgres {

void CapturedTable::add_note(Batch& batch, const StaleValues& stale, bool within_transaction) const {
  Arena& arena = batch.arena();
  if (!stale.renames.empty()) {
    Item& item = batch.add(Control{.kind = Control::Kind::rename, .table = identity.id});
    item.within_transaction = within_transaction;
    // Without the note, a restart would rename again.
    item.shares_position = true;
    for (const auto& [from, to] : stale.renames) item.control->renames.push_back({arena.copy(from), arena.copy(to)});
  }
  if (stale.is_newly_found && !copy && !is_parked && !is_outbox) {
    problems::report(codes::values_may_differ, identity.label,
                     fmt::format("{} of {} may have changed with no event. The stored ones are dropped; to refresh the "
                                 "sink's too, run detoast backfill",
                                 stale.columns.all ? "values" : "the values in " + joined(stale.columns.names, ", "),
                                 identity.label));
  }
  const Note saved{arena.copy(std::string(table_note_prefix) + identity.id), arena.copy(note.serialize())};
  Control& control = *batch.add(saved, within_transaction).control;
  if (stale.columns.empty()) return;
  control = {.kind = Control::Kind::invalidate,
             .table = identity.id,
             .invalidation = {.spare_read_from = stale.spare_read_from}};
  if (stale.columns.all) return;
  for (const std::string& name : stale.columns.names) control.invalidation.columns.push_back(arena.copy(name));
}

void CapturedTable::add_copy_notes(Batch& batch, bool within_transaction) {
  add_backfill_notes(batch, within_transaction);
  if (!copy) return;
  Arena& arena = batch.arena();
  batch.add({arena.copy(std::string(CopyNote::prefix) + identity.id), arena.copy(copy->serialize()), true},
            within_transaction);
}

void CapturedTable::read_again(std::string order) {
  note.snapshot_is_done = can_scan;
  if (can_scan) return backfill.carry_out(std::move(order));
  backfill.cancel();
  copy.value().skips_before = Lsn{UINT64_MAX};
}

}  // namespace detoast::postgres
