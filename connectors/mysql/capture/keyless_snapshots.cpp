#include "connectors/mysql/capture/keyless_snapshots.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "processor/base/counted.h"
#include "processor/base/log.h"
#include "processor/base/problems.h"

namespace detoast::mysql {

bool KeylessSnapshots::is_idle() const {
  return !scan_ && std::ranges::all_of(tables_, &CapturedTable::is_snapshot_done);
}

bool KeylessSnapshots::takes_turn(Batch& batch) {
  if (std::exchange(has_sent_all_, false)) {
    scan_.reset();
    sql_.reset();
  }
  if (scan_) {
    add_rows(batch);
    return true;
  }
  if (opened_ || std::chrono::steady_clock::now() < not_before_) return false;
  const auto due = std::ranges::find(tables_, false, &CapturedTable::is_snapshot_done);
  // Looking through thousands of tables takes time.
  if (due == tables_.end()) not_before_ = std::chrono::steady_clock::now() + std::chrono::milliseconds(100);
  if (due != tables_.end()) open(*due, batch);
  return !batch.empty();
}

void KeylessSnapshots::open(CapturedTable& table, Batch& batch) {
  if (!sql_) sql_.emplace(connect_reader(server_));
  table_ = &table;
  alterations_ = table.alterations;
  time_us_ = now_us();
  const ChunkAnswer::Kind kind = OpenedTable::open(*sql_, server_, head_.at, table.name(), opened_);
  if (kind == ChunkAnswer::Kind::unreadable) return finish(table, batch);
  if (!opened_) try_again();
}

void KeylessSnapshots::try_again() {
  if (std::exchange(opened_, std::nullopt)) sql_.value().query("ROLLBACK");
  not_before_ = std::chrono::steady_clock::now() + std::chrono::milliseconds(5);
  constexpr int tries_before_warning = 500;
  if (++tries_ == tries_before_warning)
    log::warn(
        fmt::format("the snapshot of {} is waiting for a moment in which nothing commits to it. Give it a primary key",
                    table_->identity.label));
}

void KeylessSnapshots::see(const CapturedTable& table, const LogPlace& place) {
  if (opened_ && &table == table_ && !opened_->view.has_seen(place)) try_again();
}

std::optional<Lsn> KeylessSnapshots::high_watermark() const {
  return opened_ ? std::optional(head_.lsn_of(opened_->end)) : std::nullopt;
}

void KeylessSnapshots::close_window(Batch& batch) {
  CapturedTable& table = *table_;
  if (table.alterations != alterations_ || table.is_snapshot_done()) return try_again();
  table.note.known = std::exchange(opened_, std::nullopt).value().definition;
  table.note.is_whole = true;
  table.backfill.rows_read = 0;
  table.estimated_rows = estimate_rows(sql_.value(), table.name());
  scan_.emplace(scan_of(table, table.note.known, options_));
  sql_->open_rows(scan_->select("TRUE"));
  if (!options_.keeps_copy()) return;
  Event& emptying = batch.add().event;
  scan_->schema.describe(emptying);
  emptying.op = Op::truncate;
  emptying.lsn = head_.lsn_of(head_.at);
  emptying.capture.snapshot = SnapshotPlace::first_of_table;
}

void KeylessSnapshots::add_rows(Batch& batch) {
  CapturedTable& table = *table_;
  std::vector<RawValue> values;
  while (!batch.is_full()) {
    const Connection::Row row = sql_.value().next_row();
    if (row.empty()) {
      log::info_about(table.identity.label, fmt::format("the snapshot of {} is done: {}", table.identity.label,
                                                        counted(table.backfill.rows_read, "row")));
      has_sent_all_ = true;
      return finish(table, batch);
    }
    scan_.value().take_row(row, batch.arena(), values);
    add_read_row(scan_->schema, values, {.snapshot = SnapshotPlace::middle}, batch).commit_time_us = time_us_;
    ++table.backfill.rows_read;
  }
  table.add_backfill_notes(batch, false);
}

void KeylessSnapshots::finish(CapturedTable& table, Batch& batch) {
  tries_ = 0;
  table.note.awaits_snapshot = false;
  if (has_sent_all_) problems::resolve(codes::values_may_differ, table.identity.label);
  backfiller_.reconsider(table);
  table.add_notes(batch, false);
}

}  // namespace detoast::mysql
