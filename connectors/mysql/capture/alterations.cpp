#include "connectors/mysql/capture/alterations.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "processor/base/joined.h"
#include "processor/base/log.h"
#include "processor/base/problems.h"

namespace detoast::mysql {
namespace {

/// Takes what the effect may change out of the note. Returns the columns whose values may be others.
std::vector<std::string> forget_columns(TableNote& note, const TableEffect& effect) {
  std::vector<std::string> stale;
  for (ColumnDefinition& column : note.known.columns) {
    if (effect.concerns(column.name)) stale.push_back(column.name);
    if (effect.with_new_default.contains(folded(column.name))) column.default_kind = ColumnDefinition::Default::unknown;
  }
  const bool has_rewritten_any = !stale.empty() && !effect.rewritten.empty();
  std::erase_if(note.known.columns, [&](const ColumnDefinition& column) { return effect.concerns(column.name); });
  for (const ColumnDefinition& column : note.known.columns) {
    if (column.is_generated && has_rewritten_any) stale.push_back(column.name);
  }
  if (effect.replaces) note.known = {};
  note.is_whole &= !effect.replaces && effect.rewritten.empty() && effect.dropped.empty();
  return stale;
}

}  // namespace

void Alterations::report(const CapturedTable& table, const std::string& why) const {
  const std::string& label = table.identity.label;
  // Each time has its warning.
  problems::resolve(codes::values_may_differ, label);
  problems::report(codes::values_may_differ, label,
                   fmt::format("{} {}{}", label, why,
                               table.note.is_gone ? ". The sink keeps its rows"
                               : options_.keeps_copy()
                                   ? ", so its rows are read again"
                                   : ", so the sink's rows may differ. To send them again, run detoast backfill"));
}

void Alterations::read_again(CapturedTable& table, bool prunes, bool lacks_values) {
  const std::optional<Backfill::Scan>& scan = table.backfill.scan;
  if (options_.keeps_copy()) {
    table.send_rows(false, new_reading_order(prunes || (scan && orders_pruning(scan->order))));
  } else if (scan && (prunes || lacks_values)) {
    table.backfill.start_scan(scan->is_initial, table.backfill.is_silent());
  } else if (lacks_values && options_.settings->snapshot.mode != SnapshotSettings::Mode::never) {
    table.store_rows();
  }
}

void Alterations::apply(CapturedTable& table, TableEffect effect, bool is_gone, Lsn lsn, Batch& batch) {
  TableNote& note = table.note;
  const bool was_gone = std::exchange(note.is_gone, is_gone || (note.is_gone && !effect.creates && !effect.replaces));
  const bool has_columns = !effect.rewritten.empty() || !effect.dropped.empty();
  const bool key_is_unknown = !note.is_whole && note.known.key.empty();
  effect.replaces =
      may_change_key(effect, note.known) || (effect.creates && was_gone) || (has_columns && key_is_unknown);
  if (!effect.replaces && !has_columns && !effect.loses_rows && effect.with_new_default.empty()) return;

  const std::vector<std::string> stale = forget_columns(note, effect);
  ++table.alterations;
  table.layout_description.clear();
  if (!note.is_gone && watch_.refresh(table)) effect.replaces = true;
  const bool has_new_values = effect.replaces || !effect.rewritten.empty();
  const auto is_lacking = [&](const ColumnDefinition& column) {
    return note.known.is_stored(column, note.image) &&
           (effect.concerns(column.name) || std::ranges::count(stale, column.name) > 0);
  };
  const bool lacks_values =
      effect.replaces || (has_new_values && (!note.is_whole || std::ranges::any_of(note.known.columns, is_lacking)));
  if (lsn >= note.needless_before) {
    const bool prunes = effect.replaces || effect.loses_rows;
    if (prunes || (has_new_values && !stale.empty())) {
      report(table, note.is_gone        ? "was dropped or renamed"
                    : effect.replaces   ? "was replaced, or its key altered"
                    : effect.loses_rows ? "has lost rows with no events"
                                        : "may have other values now in " + joined(stale, ", "));
    }
    if (!note.is_gone && (prunes || has_new_values)) read_again(table, prunes, lacks_values);
    table.backfill.wants_look |= options_.keeps_copy() && has_columns && !note.is_gone;
  }
  backfiller_.reconsider(table);
  std::optional<Invalidation> invalidation;
  if (effect.replaces || !stale.empty()) invalidation.emplace();
  if (!effect.replaces && !stale.empty()) invalidation->columns.assign(stale.begin(), stale.end());
  table.add_notes(batch, true, invalidation);
}

void Alterations::distrust(CapturedTable& table, const std::string& why, Batch& batch, bool within_transaction) {
  ++table.alterations;
  report(table, why);
  read_again(table, true, true);
  backfiller_.reconsider(table);
  table.add_notes(batch, within_transaction, Invalidation());
}

void Alterations::widen(CapturedTable& table, RowImage image, Batch& batch) {
  table.note.image = image;
  ++table.alterations;
  log::info_about(
      table.identity.label,
      fmt::format("the binlog withholds values of {} as binlog_row_image={} does, so the state keeps those from now on",
                  table.identity.label, image == RowImage::noblob ? "NOBLOB" : "MINIMAL"));
  if (options_.settings->snapshot.mode != SnapshotSettings::Mode::never) table.store_rows();
  backfiller_.reconsider(table);
  table.add_notes(batch, true);
}

}  // namespace detoast::mysql
