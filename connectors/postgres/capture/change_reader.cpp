#include "connectors/postgres/capture/change_reader.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "processor/base/log.h"

namespace detoast::postgres {
namespace {

constexpr std::int64_t late_us = 500'000;

}  // namespace

void ChangeReader::add(const ReplicationStream::Frame& frame, Batch& batch) {
  if (frame.message.empty()) {
    if (transaction_) return;
    position_ = std::max(position_, {number(frame.lsn), 0});
    if (frame.is_urgent) report_progress(batch, true);
    return;
  }
  pgoutput::Message message = pgoutput::parse(frame.message);
  if (const auto* change = std::get_if<pgoutput::Change>(&message)) {
    if (!count_change()) return;
    const Relations::Resolved& resolved = relations_.resolve(change->relation, change->new_tuple, *transaction_, batch);
    if (resolved.table == nullptr) return;
    Item& item = add_item(resolved, change->op, frame.lsn, batch);
    item.size_bytes = frame.message.size();
    item.position = reported_ = position_;
    item.event.capture.old_row_is_whole = change->old_is_row && resolved.layout->old_rows_are_whole;
    add_change(*change, *resolved.layout, item, batch.arena());
    batch.account(item);
    is_late_ = frame.sent_at_us - late_us > transaction_->commit_time_us;
    backfiller_.see(*resolved.table, batch);
  } else if (const auto* begin = std::get_if<pgoutput::Begin>(&message)) {
    transaction_ = *begin;
    trail_.add(*begin);
    changes_ = 0;
  } else if (const auto* commit = std::get_if<pgoutput::Commit>(&message)) {
    transaction_.reset();
    previous_end_ = commit->end_lsn;
    position_ = {number(commit->end_lsn), 0};
    if (std::exchange(has_items_, false)) report_progress(batch, true);
  } else if (auto* relation = std::get_if<pgoutput::Relation>(&message)) {
    relations_.announce(std::move(*relation));
  } else if (const auto* truncate = std::get_if<pgoutput::Truncate>(&message)) {
    if (count_change()) add_truncate(*truncate, frame.lsn, batch);
  }
}

// Moves the position past the next change. Returns false if that change was handled before a restart.
bool ChangeReader::count_change() {
  if (!transaction_) throw Error(ErrorKind::failed, "Postgres sent a change outside a transaction");
  const Position after{number(transaction_->commit_lsn), ++changes_};
  if (after <= position_) return false;
  position_ = after;
  return true;
}

void ChangeReader::report_progress(Batch& batch, bool urgent) {
  if (transaction_ || position_ <= reported_) return;
  const auto now = std::chrono::steady_clock::now();
  if (!urgent && now - reported_at_ < std::chrono::seconds(1)) return;
  reported_at_ = now;
  batch.add(Control{}).position = reported_ = position_;
}

Item& ChangeReader::add_item(const Relations::Resolved& resolved, Op op, Lsn lsn, Batch& batch) {
  const TableLayout& layout = *resolved.layout;
  has_items_ = true;
  Item& item = batch.add();
  item.within_transaction = true;
  Event& event = item.event;
  layout.describe(event);
  event.op = op;
  event.capture = {.lsn = lsn, .previous_end = previous_end_, .xid = transaction_->xid};
  event.lsn = transaction_->commit_lsn;
  event.commit_time_us = transaction_->commit_time_us;
  event.xid = transaction_->xid;
  event.small_means_inline = !layout.hides_columns;
  return item;
}

void ChangeReader::add_change(const pgoutput::Change& change, const TableLayout& layout, Item& item, Arena& arena) {
  Event& event = item.event;
  pgoutput::read_tuple(change.old_tuple, layout.columns.size(), old_values_);
  pgoutput::read_tuple(change.new_tuple, layout.columns.size(), new_values_);
  if (!change.old_tuple.empty()) {
    for (const pgoutput::TupleValue& value : old_values_) layout.add_cell(event.old_cells, value.presence, value.text);
  }
  const auto is_in_old = [&](std::size_t column) { return old_values_[column].presence == Presence::present; };
  for (std::size_t i = 0; i < layout.columns.size() && change.op != Op::remove; ++i) {
    Cell& cell = layout.add_cell(event.cells, new_values_[i].presence, new_values_[i].text);
    if (cell.presence != Presence::withheld || !is_in_old(i)) continue;
    cell.bytes = old_values_[i].text;
    cell.fill = Fill::exact;
  }
  if (layout.key.empty()) return;

  if (std::ranges::all_of(layout.key, is_in_old)) {
    event.key = layout.make_key(arena, [&](std::size_t column) { return old_values_[column].text; });
  }
  if (change.op == Op::remove) return;
  // Only a row that enters a row filter can lack a toasted key, and that one has no record to go stale.
  if (!std::ranges::all_of(layout.key, [&](std::size_t column) { return event.cells[column].has_value(); })) {
    event.key.reset();
    return;
  }
  const std::string_view key = layout.make_key(arena, [&](std::size_t column) { return event.cells[column].bytes; });
  if (event.key && *event.key != key) event.old_key = event.key;
  event.key = key;
}

void ChangeReader::add_truncate(const pgoutput::Truncate& truncate, Lsn lsn, Batch& batch) {
  std::vector<Relations::Resolved> tables;
  for (const Oid relation : truncate.relations) {
    const Relations::Resolved& resolved = relations_.resolve(relation, {}, *transaction_, batch);
    if (resolved.table == nullptr || std::ranges::count(tables, resolved.table, &Relations::Resolved::table) > 0)
      continue;
    tables.push_back(resolved);
  }
  Item* last = nullptr;
  for (const Relations::Resolved& resolved : tables) {
    const auto is_truncated = [&](const auto& leaf) { return std::ranges::count(truncate.relations, leaf.first) > 0; };
    if (resolved.is_leaf && !std::ranges::all_of(resolved.table->note.fingerprint.leaves, is_truncated)) {
      log::warn(
          fmt::format("a partition of {} was truncated, which no event can express", resolved.table->identity.label));
      continue;
    }
    last = &add_item(resolved, Op::truncate, lsn, batch);
    last->position = reported_ = position_;
    last->shares_position = true;
    backfiller_.see_truncate(*resolved.table, last->event);
  }
  // The message counts as one change, which is done only when all of its tables are.
  if (last != nullptr) last->shares_position = false;
}

}  // namespace detoast::postgres
