#include "connectors/kit/backfill/backfilled_table.h"

namespace detoast {

std::vector<Note> BackfilledTable::take_backfill_notes(Arena& arena) {
  std::vector<Note> notes = backfill.take_notes(identity.id, arena);
  const bool is_scanning = !is_snapshot_done() || backfill.scan;
  const bool sink_has_rows = is_snapshot_done() && (!backfill.scan || backfill.scan->is_silent);
  const bool follows_order = backfill.scan && !backfill.scan->order.empty();
  const std::string_view news = follows_order ? backfill.scan->order : sink_has_rows ? rows_are_read : rows_are_due;
  if (news != told_to_sink)
    notes.push_back({arena.copy(std::string(read_note_prefix) + identity.id), arena.copy(news), true});
  told_to_sink = news;

  const TaskState::Kind kind = is_snapshot_done() ? TaskState::Kind::backfill : TaskState::Kind::snapshot;
  const bool is_reading = !is_snapshot_done() || backfill.is_pending();
  if (!is_reading || (task && task->kind() != kind)) task.reset();
  if (is_reading && !task) task = std::make_unique<Task>(TaskState{kind, identity.label, backfill.rows_read});
  if (task) task->set(backfill.rows_read, is_scanning ? estimated_rows : backfill.rows_read + backfill.wanted().size());
  return notes;
}

void BackfilledTable::add_backfill_notes(Batch& batch, bool within_transaction) {
  for (const Note& saved : take_backfill_notes(batch.arena())) batch.add(saved, within_transaction);
}

}  // namespace detoast
