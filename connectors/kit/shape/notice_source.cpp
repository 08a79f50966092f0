#include "connectors/kit/shape/notice_source.h"

#include <algorithm>
#include <utility>

#include "formats/debezium/encode/table_shape.h"

namespace detoast {
namespace {

constexpr std::string_view counts_note = "transaction";

}  // namespace

Checkpoint NoticeSource::rewind(const Resume& resume) {
  stored_.clear();
  unmarked_.clear();
  read_ = marked_ = {};
  total_ = 0;
  within_transaction_ = false;
  for (const Notes* notes : {&resume.notes, &resume.sink.notes}) {
    const auto note = notes->find(counts_note);
    if (note == notes->end() || note->second.empty()) continue;
    ByteReader reader(note->second, "the note of an open transaction");
    Counts& counts = stored_.emplace_back(Counts{{reader.varint(), reader.varint()}});
    while (!reader.empty()) {
      std::uint64_t& events = counts.tables[std::string(reader.text())];
      events = reader.varint();
    }
  }
  return SourceDecorator::rewind(resume);
}

bool NoticeSource::read(Batch& batch, std::chrono::milliseconds wait) {
  const std::chrono::milliseconds interval = settings_.notices.heartbeat_interval;
  if (!SourceDecorator::read(batch, interval.count() > 0 ? std::min(wait, interval) : wait)) return false;
  if (!batch.empty()) within_transaction_ = batch.items().back().within_transaction;
  if (settings_.notices.marks_transactions) std::ranges::for_each(batch.items(), [&](Item& item) { count(item); });
  // A run that starts has its tables' notes to commit first.
  if (interval.count() > 0 && !batch.wants_commit && std::chrono::steady_clock::now() - beat_at_ >= interval)
    add_heartbeat(batch);
  return true;
}

void NoticeSource::add_heartbeat(Batch& batch) {
  if (!batch.empty() && batch.items().back().shares_position) return;
  beat_at_ = std::chrono::steady_clock::now();
  if (!settings_.notices.heartbeat_query.empty()) run_query_(settings_.notices.heartbeat_query);
  batch.add(Notice{}).within_transaction = within_transaction_;
}

void NoticeSource::go_on_from_note(Position position) {
  for (Counts& counts : std::exchange(stored_, {})) {
    if (counts.position < position && read_.position < counts.position) read_ = std::move(counts);
  }
  marked_ = read_;
  for (const auto& [table, events] : read_.tables) total_ += events;
}

void NoticeSource::count(Item& item) {
  Event& event = item.event;
  Notice* const notice = event.capture.notice;
  const bool is_message = notice != nullptr && notice->kind == Notice::Kind::message;
  if (!item.position || item.control != nullptr || (is_message && !item.within_transaction)) return;
  if (!stored_.empty()) go_on_from_note(*item.position);
  if (notice != nullptr && !is_message) {
    notice->events = std::exchange(read_.tables, {});
    total_ = 0;
    return unmarked_.push_back({*item.position});
  }
  const auto shape = [&] { return TableShape(*event.schema, settings_.events); };
  const std::size_t events = is_message ? 1 : event.schema->attached<TableShape>(this, shape).count_records(event);
  if (events == 0) return;
  const std::string label = is_message ? "message" : event.schema->identity->label;
  std::uint64_t& of_table = read_.tables[label];
  event.capture.transaction_order = std::exchange(total_, total_ + events) + 1;
  event.capture.table_order = std::exchange(of_table, of_table + events) + 1;
  unmarked_.push_back({*item.position, label, events});
}

std::vector<Note> NoticeSource::mark(Position checkpoint) {
  std::vector<Note> notes = SourceDecorator::mark(checkpoint);
  if (!settings_.notices.marks_transactions || !stored_.empty()) return notes;
  for (; !unmarked_.empty() && unmarked_.front().position <= checkpoint; unmarked_.pop_front()) {
    const Step& step = unmarked_.front();
    step.table.empty() ? marked_.tables.clear() : void(marked_.tables[step.table] += step.events);
  }
  note_.clear();
  if (!marked_.tables.empty()) {
    put_varint(note_, checkpoint.major);
    put_varint(note_, checkpoint.minor);
  }
  for (const auto& [table, events] : marked_.tables) {
    put_text(note_, table);
    put_varint(note_, events);
  }
  notes.push_back({counts_note, note_});
  return notes;
}

}  // namespace detoast
