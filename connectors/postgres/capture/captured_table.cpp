#include "connectors/postgres/capture/captured_table.h"

#include <fmt/core.h>

#include "processor/joined.h"
#include "processor/log.h"

namespace detoast::postgres {

Item& add_note_item(Batch& batch, const Note& note, bool within_transaction) {
  Item& item = batch.add();
  item.event.op = Op::progress;
  item.within_transaction = within_transaction;
  item.note = note;
  return item;
}

void CapturedTable::add_note(Batch& batch, const Invalid& invalid, bool within_transaction) const {
  Arena& arena = batch.arena();
  if (!invalid.renames.empty()) {
    Item& item = batch.add();
    item.within_transaction = within_transaction;
    // Without the note, a restart would rename again.
    item.shares_position = true;
    item.event.op = Op::rename;
    item.event.table = identity.table_name();
    for (const auto& [from, to] : invalid.renames) item.event.cells.push_back({arena.copy(from), arena.copy(to)});
  }
  if (invalid.is_news) {
    log::warn_once(fmt::format(
        "{} of {} may have changed with no event. The stored ones are dropped; to refresh the "
        "sink's too, run detoast backfill",
        invalid.columns.all ? "values" : "the values in " + joined(invalid.columns.names, ", "), identity.label));
  }
  const Note saved{arena.copy(std::string(table_note_prefix) + identity.id), arena.copy(note.serialize())};
  Event& event = add_note_item(batch, saved, within_transaction).event;
  if (invalid.columns.empty()) return;
  event.op = Op::invalidate;
  event.table = identity.table_name();
  event.invalidation.spare_read_from = invalid.spare_read_from;
  if (invalid.columns.all) return;
  for (const std::string& name : invalid.columns.names) event.cells.push_back({.name = arena.copy(name)});
}

std::vector<Note> CapturedTable::take_backfill_notes(Arena& arena) {
  std::vector<Note> notes = backfill.take_notes(identity.id, arena);
  const std::string_view news = note.snapshot_is_done && !backfill.scan ? rows_are_read : rows_are_due;
  if (news != told_to_sink) notes.push_back({arena.copy(std::string(read_note_prefix) + identity.id), news, true});
  told_to_sink = news;

  const TaskState::Kind kind = note.snapshot_is_done ? TaskState::Kind::backfill : TaskState::Kind::snapshot;
  const bool is_reading = !note.snapshot_is_done || backfill.is_pending();
  if (!is_reading || (task && task->kind() != kind)) task.reset();
  if (is_reading && !task) task = std::make_unique<Task>(TaskState{kind, identity.label, backfill.rows_read});
  if (task)
    task->set(backfill.rows_read,
              news == rows_are_due ? estimated_rows : backfill.rows_read + backfill.wanted().size());
  return notes;
}

void CapturedTable::add_backfill_notes(Batch& batch, bool within_transaction) {
  for (const Note& saved : take_backfill_notes(batch.arena())) add_note_item(batch, saved, within_transaction);
}

}  // namespace detoast::postgres
