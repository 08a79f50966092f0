#include "connectors/mysql/capture/change_reader.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "connectors/mysql/binlog/wire.h"
#include "connectors/mysql/capture/continuity.h"

namespace detoast::mysql {
namespace {

constexpr std::int64_t late_us = 500'000;

}  // namespace

TableIndex::TableIndex(CapturedTables& tables) {
  for (CapturedTable& table : tables) by_database_[table.identity.schema][table.identity.name] = &table;
}

CapturedTable* TableIndex::find(std::string_view database, std::string_view table) const {
  const auto its_tables = by_database_.find(database);
  if (its_tables == by_database_.end()) return nullptr;
  const auto found = its_tables->second.find(table);
  return found == its_tables->second.end() ? nullptr : found->second;
}

void ChangeReader::start_batch() {
  trail_.advance(position_);
  layouts.release();
  places_.clear();
  has_place_ = false;
}

void ChangeReader::begin(const Transaction& transaction, Spool& events) {
  events_ = &events;
  if (transaction.ending == Transaction::End::xa_commit)
    events_ = &xa_events_.emplace(prepared.take(transaction, head));
  if (transaction.ending == Transaction::End::xa_rollback) prepared.drop(transaction.xid);
  if (transaction.ending == Transaction::End::xa_prepare) {
    prepared.keep(transaction.xid, events);
    events.clear();
  }
  const auto begun = head.begun.empty() ? head.begun.end() : head.begun.find(transaction.name());
  handled_ = begun == head.begun.end() ? Place::RowCounts() : begun->second;
  trail_.begin(transaction, head.transactions);
  head.pass(transaction, options.keeps_copy());
  watch.pass(transaction);
  transaction_ = &transaction;
  lsn_ = head.lsn_of(transaction.file, transaction.start);
  has_events_ = !handled_.empty();
  has_notes_ = has_place_ = false;
  counts_.clear();
  map_count_ = 0;
}

void ChangeReader::go_on(Batch& batch) {
  while (!batch.is_full()) {
    if (rows_) {
      add_rows(batch);
    } else if (const Spool::Entry* const entry = events_->next()) {
      const std::size_t items = batch.items().size();
      take(*entry, batch);
      has_notes_ |= batch.items().size() > items;
    } else {
      return end(batch);
    }
  }
}

void ChangeReader::take(const Spool::Entry& entry, Batch& batch) {
  if (entry.event.is_query()) return add_statement(entry, batch);
  if (entry.event.has_rows()) return open_rows(entry, batch);
  const TableMapHead map = TableMapHead::parse(entry.event);
  const std::span<Mapped> known = std::span(maps_).first(map_count_);
  const auto place = static_cast<std::size_t>(std::ranges::find(known, map.id, &Mapped::id) - known.begin());
  // Their memory is used again.
  map_count_ = std::max(map_count_, place + 1);
  maps_.resize(std::max(maps_.size(), map_count_));
  maps_[place].id = map.id;
  maps_[place].table = index.find(map.database, map.table);
  maps_[place].description = map.description;
}

bool ChangeReader::skips_changes(const CapturedTable& table, std::uint64_t offset, Batch& batch) {
  if (table.note.awaits_snapshot) keyless.see(table, place_in(batch, offset));
  return table.note.awaits_snapshot || (options.keeps_copy() && lsn_ < table.note.needless_before);
}

void ChangeReader::open_rows(const Spool::Entry& entry, Batch& batch) {
  const Mapped& map = *std::ranges::find(maps_, TableMapHead::parse(entry.event).id, &Mapped::id);
  CapturedTable& table = *map.table;
  if (skips_changes(table, entry.event.offset, batch)) return;
  RowsEvent event = RowsEvent::parse(entry.event, inflated_);
  event.has_defaults |= entry.replaces && event.op == Op::update;
  try {
    const LogLayout& layout = layouts.of_rows(table, map.description, event, batch);
    if (!skips_changes(table, entry.event.offset, batch))
      rows_ = {&table,        &layout, event,           event_reader(event.rows), entry.event.offset,
               entry.ordinal, 0,       &count_of(table)};
  } catch (const UnreadableRows& error) {
    lose(table, "cannot be read: " + error.cause(), error.fix(), batch);
  }
}

// An insert of nothing but defaults has no bytes at all.
void ChangeReader::add_rows(Batch& batch) {
  OpenRows& rows = rows_.value();
  CapturedTable& table = *rows.table;
  const std::size_t bytes_before = rows.reader.rest().size();
  try {
    decoder_.read(rows.reader, rows.event, *rows.layout, batch.arena());
  } catch (const UnreadableRows& error) {
    rows_.reset();
    has_notes_ = true;
    return lose(table, "cannot be read: " + error.cause(), error.fix(), batch);
  }
  const std::size_t size = bytes_before - rows.reader.rest().size();
  const std::uint32_t row = rows.next_row++;
  const Position position{head.transactions - 1, std::uint64_t{rows.ordinal} << 32U | rows.next_row};
  if (is_new(table, position, ++*rows.count)) {
    Item& item = add_change(table, rows.layout->schema, position, *rows.count, place_in(batch, rows.offset), batch);
    item.event.op = rows.event.op;
    item.event.capture.message_index = row;
    item.size_bytes = size;
    decoder_.fill(*rows.layout, item.event, batch.arena());
    batch.account(item);
    backfiller.see(table, batch);
  }
  if (rows.reader.empty() || size == 0) rows_.reset();
}

void ChangeReader::lose(CapturedTable& table, const std::string& what, const std::string& remedy, Batch& batch) {
  if (lsn_ < table.note.needless_before) return table.add_notes(batch, true, Invalidation());
  const std::string cause =
      fmt::format("a change of {} at {}:{} {}", table.identity.label, transaction_->file, transaction_->start, what);
  if (!options.accept_gap) throw gap_error(cause, remedy).coded(codes::gap, table.identity.label);
  table.note.needless_before = head.lsn_of(server.log_end(sql));
  alterations.distrust(table, "has lost changes (" + cause + ')', batch, true);
}

std::uint64_t& ChangeReader::count_of(const CapturedTable& table) {
  const auto found = std::ranges::find_if(counts_, [&](const auto& count) { return count.first == &table; });
  return found != counts_.end() ? found->second : counts_.emplace_back(&table, 0).second;
}

bool ChangeReader::is_new(const CapturedTable& table, Position position, std::uint64_t count) const {
  const auto handled = handled_.find(table.identity.id);
  return position > position_ && (handled == handled_.end() || count > handled->second);
}

// The rows of an XA transaction are where it commits.
const LogPlace& ChangeReader::place_in(Batch& batch, std::uint64_t offset) {
  const Transaction& its = *transaction_;
  if (its.ending == Transaction::End::xa_commit) offset = its.start;
  if (!std::exchange(has_place_, true)) {
    places_.push_back(
        {batch.arena().copy(its.file), offset, its.start, batch.arena().copy(its.gtid.text()), its.server, its.thread});
  } else if (places_.back().offset != offset) {
    places_.emplace_back(LogPlace(places_.back())).offset = offset;
  }
  return places_.back();
}

void ChangeReader::describe(Event& event, const LogPlace& place) const {
  event.lsn = event.capture.lsn = lsn_;
  event.commit_time_us = transaction_->time_us;
  event.capture.log = &place;
  event.capture.xid = static_cast<std::uint32_t>(head.transactions) | 1U << 31U;
}

Item& ChangeReader::add_notice(Notice::Kind kind, Position position, Batch& batch) {
  Item& item = batch.add(Notice{kind});
  item.position = position;
  describe(item.event, place_in(batch, transaction_->start));
  return item;
}

Item& ChangeReader::add_change(const CapturedTable& table, const TableSchema& schema, Position position,
                               std::uint64_t count, const LogPlace& place, Batch& batch) {
  if (!std::exchange(has_events_, true) && options.settings->notices.marks_transactions) {
    Item& notice = add_notice(Notice::Kind::begin, position, batch);
    notice.shares_position = notice.within_transaction = true;
  }
  // A table sink commits only whole transactions.
  if (!options.keeps_copy()) trail_.add_row(position, table.identity.id, count);
  Item& item = batch.add();
  item.position = position_ = position;
  item.within_transaction = true;
  schema.describe(item.event);
  describe(item.event, place);
  return item;
}

void ChangeReader::end(Batch& batch) {
  position_ = {head.transactions, 0};
  has_moved_ = true;
  if (has_events_ && options.settings->notices.marks_transactions) add_notice(Notice::Kind::end, position_, batch);
  if (batch.items().size() < 2 || batch.is_full())
    is_late_ = now_us() - transaction_->time_us > late_us + (server.is_mariadb ? 1'000'000 : 0);
  transaction_ = nullptr;
  xa_events_.reset();
  report_progress(batch, has_events_ || has_notes_);
}

void ChangeReader::move_on(const std::string& file, std::uint64_t offset) {
  if (log_number(file, offset) <= head.at.number()) return;
  head.at.move_on(file, offset);
  trail_.move_on(head.transactions, file, offset);
  has_moved_ = true;
}

// A table sink can commit at the end of any transaction, without being asked to, so each brings its place.
void ChangeReader::report_progress(Batch& batch, bool urgent) {
  if (transaction_ != nullptr || !has_moved_) return;
  if (!urgent) {
    const auto now = std::chrono::steady_clock::now();
    if (now - reported_at_ < std::chrono::seconds(1)) return;
    reported_at_ = now;
  }
  has_moved_ = false;
  Item& item = batch.add(Control{});
  item.position = position_;
  if (options.keeps_copy() && position_ >= delivered_)
    item.note = {Place::note_name, batch.arena().copy(head.serialize()), true};
}

void ChangeReader::place_read_rows(Batch& batch) {
  const LogPlace& here = places_.emplace_back(LogPlace{batch.arena().copy(head.at.file), head.at.offset});
  has_place_ = false;
  for (Item& item : batch.items()) {
    if (item.event.schema != nullptr && item.event.capture.log == nullptr) item.event.capture.log = &here;
  }
}

}  // namespace detoast::mysql
