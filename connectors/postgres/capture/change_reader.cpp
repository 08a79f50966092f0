#include "connectors/postgres/capture/change_reader.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "connectors/postgres/capture/parked_changes.h"
#include "processor/base/codes.h"
#include "processor/base/problems.h"

namespace detoast::postgres {
namespace {

constexpr std::int64_t late_us = 500'000;
// A position counts a transaction's changes below this bit and its logical messages above it, so that the count of
// changes holds whether or not messages are read.
constexpr unsigned message_shift = 36;

}  // namespace

void ChangeReader::add(const ReplicationStream::Frame& frame, std::uint32_t index, Batch& batch) {
  if (frame.message.empty()) {
    if (transaction_) return;
    position_ = std::max(position_, {number(frame.lsn), 0});
    if (frame.is_urgent) report_progress(batch, true);
    return;
  }
  pgoutput::Message message = pgoutput::parse(frame.message);
  if (const auto* change = std::get_if<pgoutput::Change>(&message)) {
    if (!advance(changes_)) return;
    const Relations::Resolved& resolved = relations_.resolve(change->relation, change->new_tuple, *transaction_, batch);
    if (resolved.table == nullptr || resolved.table->skips(transaction_->commit_lsn)) return;
    if (resolved.table->is_parked) return skip_parked(*change, resolved, batch);
    Item& item = add_item(resolved, change->op, frame.lsn, batch);
    item.size_bytes = frame.message.size();
    item.event.capture.message_index = index;
    item.position = reported_ = position_;
    item.event.capture.old_row_is_whole = change->old_is_row && resolved.layout->old_rows_are_whole;
    add_change(*change, *resolved.layout, item, batch.arena());
    batch.account(item);
    is_late_ = frame.sent_at_us - late_us > transaction_->commit_time_us;
    backfiller_.see(*resolved.table, batch);
  } else if (const auto* begin = std::get_if<pgoutput::Begin>(&message)) {
    transaction_ = *begin;
    trail_.add(*begin);
    begin_lsn_ = frame.lsn;
    changes_ = messages_ = 0;
  } else if (const auto* commit = std::get_if<pgoutput::Commit>(&message)) {
    end_transaction(*commit, batch);
  } else if (auto* relation = std::get_if<pgoutput::Relation>(&message)) {
    relations_.announce(std::move(*relation));
  } else if (const auto* truncate = std::get_if<pgoutput::Truncate>(&message)) {
    if (advance(changes_)) add_truncate(*truncate, frame.lsn, batch);
  } else if (const auto* logical = std::get_if<pgoutput::LogicalMessage>(&message)) {
    add_message(*logical, frame.sent_at_us, batch);
  }
}

// Moves the position past the next change or message. Returns false if that was handled before a restart.
bool ChangeReader::advance(std::uint64_t& count) {
  if (!transaction_) throw Error(ErrorKind::failed, "Postgres sent a change outside a transaction");
  const std::uint64_t lsn = number(transaction_->commit_lsn);
  const std::uint64_t done = position_.major == lsn ? position_.minor : 0;
  const std::uint64_t done_messages = done >> message_shift;
  const std::uint64_t done_changes = done - (done_messages << message_shift);
  if (++count <= (&count == &changes_ ? done_changes : done_messages) || lsn < position_.major) return false;
  position_ = {lsn, std::max(messages_, done_messages) << message_shift | std::max(changes_, done_changes)};
  return true;
}

Item& ChangeReader::add_notice(Notice notice, Lsn lsn, Batch& batch) {
  Item& item = batch.add(std::move(notice));
  item.position = position_;
  item.within_transaction = transaction_.has_value();
  Event& event = item.event;
  event.table.database = database_;
  event.capture.lsn = lsn;
  event.capture.previous_end = previous_end_;
  if (transaction_) {
    event.capture.xid = transaction_->xid;
    event.commit_time_us = transaction_->commit_time_us;
  }
  return item;
}

// Before each item of a transaction. An earlier run may have sent its first.
void ChangeReader::open_transaction(Batch& batch) {
  has_items_ = true;
  trail_.see_change();
  if (notices_.marks_transactions && reported_.minor == 0)
    add_notice({Notice::Kind::begin}, begin_lsn_, batch).shares_position = true;
}

void ChangeReader::end_transaction(const pgoutput::Commit& commit, Batch& batch) {
  const bool is_sent = reported_.minor > 0;
  has_items_ = false;
  position_ = {number(commit.end_lsn), 0};
  if (is_sent && notices_.marks_transactions) {
    add_notice({Notice::Kind::end}, commit.end_lsn, batch).within_transaction = false;
    reported_ = position_;
  }
  transaction_.reset();
  previous_end_ = commit.end_lsn;
  if (is_sent) report_progress(batch, true);
}

// Our own are watermarks.
void ChangeReader::add_message(const pgoutput::LogicalMessage& message, std::int64_t sent_at_us, Batch& batch) {
  if (message.prefix == "detoast" || !notices_.message_prefixes.passes(std::string(message.prefix))) return;
  if (message.is_transactional) {
    if (!advance(messages_)) return;
    open_transaction(batch);
  } else {
    const Position after{number(message.lsn), 0};
    if (after <= position_) return;
    position_ = after;
  }
  Item& item = add_notice({Notice::Kind::message, message.prefix, message.content}, message.lsn, batch);
  item.size_bytes = message.content.size();
  if (!message.is_transactional) item.event.commit_time_us = sent_at_us;
  reported_ = position_;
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
  open_transaction(batch);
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

void ChangeReader::skip_parked(const pgoutput::Change& change, const Relations::Resolved& resolved, Batch& batch) {
  if (keeps_copy_ || change.old_tuple.empty()) return;
  Item item;
  add_change(change, *resolved.layout, item, batch.arena());
  const auto key = change.op == Op::remove ? item.event.key : item.event.old_key;
  if (!key) return;
  open_transaction(batch);
  // Without the position, a start in the middle of this transaction would send the delete from the stream too.
  note_removal(*resolved.table, *key, resolved.layout->key_columns, batch).position = reported_ = position_;
}

void ChangeReader::add_truncate(const pgoutput::Truncate& truncate, Lsn lsn, Batch& batch) {
  std::vector<Relations::Resolved> tables;
  for (const Oid relation : truncate.relations) {
    const Relations::Resolved& resolved = relations_.resolve(relation, {}, *transaction_, batch);
    if (resolved.table == nullptr || resolved.table->skips(transaction_->commit_lsn) ||
        std::ranges::count(tables, resolved.table, &Relations::Resolved::table) > 0)
      continue;
    // No note may come between the items of the others.
    tables.insert(resolved.table->is_parked ? tables.begin() : tables.end(), resolved);
  }
  Item* last = nullptr;
  for (const Relations::Resolved& resolved : tables) {
    const auto is_truncated = [&](const auto& leaf) { return std::ranges::count(truncate.relations, leaf.first) > 0; };
    if (resolved.is_leaf && !std::ranges::all_of(resolved.table->note.fingerprint.leaves, is_truncated)) {
      problems::report(
          codes::values_may_differ, resolved.table->identity.label,
          fmt::format("a partition of {} was truncated, which no event can express", resolved.table->identity.label));
      continue;
    }
    if (resolved.table->is_parked) {
      if (!keeps_copy_) note_removal(*resolved.table, {}, {}, batch);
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
