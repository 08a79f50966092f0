#include "connectors/mysql/capture/reading_plan.h"

#include <fmt/core.h>

#include <utility>

#include "connectors/kit/backfill/table_requests.h"

namespace detoast::mysql {
namespace {

using Mode = SnapshotSettings::Mode;

const std::string* find_note(const Notes& notes, std::string_view prefix, const CapturedTable& table) {
  const auto found = notes.find(std::string(prefix) + table.identity.id);
  return found == notes.end() ? nullptr : &found->second;
}

void plan_first_reading(CapturedTable& table, Mode mode, Lsn now) {
  const std::string& told = table.told_to_sink;
  if (told.empty() && mode == Mode::initial) table.note.needless_before = now;
  if (told == rows_are_due || (told.empty() && mode == Mode::initial)) return table.send_rows(true);
  if (mode != Mode::never) table.store_rows();
}

void plan_reading(CapturedTable& table, bool is_in_state, const Continuity& past, Lsn now,
                  const CaptureOptions& options) {
  const SnapshotSettings& snapshot = options.settings->snapshot;
  const Mode mode =
      snapshot.tables.empty() || snapshot.tables.matches(table.identity.label) ? snapshot.mode : Mode::never;
  const std::string& told = table.told_to_sink;
  Backfill& backfill = table.backfill;
  if (!is_in_state || (options.keeps_copy() && told.empty())) plan_first_reading(table, mode, now);
  // The sink has committed the end of a snapshot, and the state has not.
  if (told == rows_are_read) table.note.awaits_snapshot = false;
  if (mode != Mode::initial && backfill.scan && backfill.scan->is_initial) {
    backfill.cancel();
    table.note.needless_before = {};
    if (mode == Mode::silent) table.store_rows();
  }
  if (table.note.awaits_snapshot && table.has_key)
    table.send_rows(false, options.keeps_copy() ? new_reading_order(true) : "");

  using Again = SnapshotSettings::Again;
  const bool sends_again =
      snapshot.again == Again::at_each_start ? !options.has_run : snapshot.again == Again::after_gap && past.has_gap;
  if (past.has_gap && options.keeps_copy()) {
    table.send_rows(false, new_reading_order(true));
  } else if (orders_reading(told) && !(backfill.scan && backfill.scan->order == told)) {
    table.send_rows(false, told);
  } else if (sends_again && mode == Mode::initial && is_in_state) {
    table.send_rows(false);
  } else if (past.has_gap && backfill.is_pending()) {
    backfill.start_scan(false, backfill.is_silent());
  } else if (past.has_gap && mode != Mode::never) {
    table.store_rows();
  }
}

}  // namespace

CapturedTables take_up_tables(const std::vector<FoundTable>& found, const Resume& resume, const Continuity& past,
                              Lsn now, RowImage image, const CaptureOptions& options) {
  CapturedTables tables;
  for (const FoundTable& one : found) {
    CapturedTable& table = tables.emplace_back(one.identity);
    TableNote& note = table.note;
    table.has_key = !one.definition.key.empty();
    if (const std::string* told = find_note(resume.sink.notes, read_note_prefix, table)) table.told_to_sink = *told;
    const std::string* const stored = past.takes_over ? nullptr : find_note(resume.notes, table_note_prefix, table);
    if (stored != nullptr) {
      note = TableNote::parse(*stored);
      table.backfill = Backfill::load(resume.notes, table.identity.id);
    }
    if (past.has_gap) note = {.image = note.image, .awaits_snapshot = note.awaits_snapshot};
    if (past.is_renumbered && note.needless_before > past.reads_are_sure_until) note.needless_before = now;
    const bool withholds_more = image > std::exchange(note.image, std::max(note.image, image));
    if (withholds_more && stored != nullptr && options.settings->snapshot.mode != Mode::never) table.store_rows();
    plan_reading(table, stored != nullptr, past, now, options);
    announce_backfill(table);
  }
  return tables;
}

void add_removal_of_stale_notes(const Resume& resume, const Continuity& past, const CapturedTables& tables,
                                Batch& batch) {
  std::set<std::string_view> ids;
  for (const CapturedTable& table : tables) ids.insert(table.identity.id);
  for (const auto& entry : resume.notes) {
    const std::string_view name = batch.arena().copy(entry.first);
    const bool is_of_table = name.starts_with(table_note_prefix);
    const auto id = is_of_table ? name.substr(table_note_prefix.size()) : Backfill::table_of(name);
    if (!id || (ids.contains(*id) && !past.takes_over)) continue;
    Control& control = *batch.add({name}, false).control;
    if (is_of_table) control = {.kind = Control::Kind::invalidate, .table = *id};
  }
  for (const auto& entry : resume.sink.notes) {
    const std::string_view name = entry.first;
    if (name.starts_with(read_note_prefix) && !ids.contains(name.substr(read_note_prefix.size())))
      batch.add({batch.arena().copy(name), {}, true}, false);
  }
}

}  // namespace detoast::mysql
