#include "connectors/kafka/tables/topic_sink.h"

#include <fmt/core.h>

#include <algorithm>

namespace detoast::kafka {
namespace {

bool is_tombstone(const InputRecord& record, const Event& event) { return event.op == Op::remove && !record.value; }

/// The last two parts of a dotted name; nothing if it has fewer than `parts`.
std::optional<QualifiedName> table_in(std::string_view dotted, std::ptrdiff_t parts) {
  if (std::ranges::count(dotted, '.') + 1 < parts) return std::nullopt;
  const std::size_t dot = dotted.rfind('.');
  const std::string_view start = dotted.substr(0, dot);
  return QualifiedName{std::string(start.substr(start.rfind('.') + 1)), std::string(dotted.substr(dot + 1))};
}

void check_applicable(const InputRecord& record, const Event& event) {
  if (event.topic.key_trust == KeyTrust::unreliable)
    throw Error(ErrorKind::usage, fmt::format("a table sink cannot find the rows of {} by their key: {}",
                                              event.table.label, event.topic.key_problem));
  if (record.has_references)
    throw Error(ErrorKind::input, "the record has references in place of offloaded values",
                "Read the topic that it was made of");
  if (event.op == Op::truncate && record.lane->route->partitions > 1) {
    throw Error(ErrorKind::input, "a truncate has no place among the records of the topic's other partitions",
                "After it is set aside, run detoast verify --repair");
  }
}

}  // namespace

Progress TopicSink::recover() {
  tables_.forget();
  return sink_.recover();
}

QualifiedName TopicSink::table_of(const Item& item, const PartitionNote& note) const {
  const Event& event = item.event;
  const InputRecord& record = InputRecord::of(item);
  if (!event.table.name.empty() && !event.table.schema.empty())
    return {std::string(event.table.schema), std::string(event.table.name)};
  const bool is_routed = !event.topic.routed_from.empty();
  if (!is_routed && note.has_several_tables)
    throw Error(ErrorKind::input, "the topic has several tables, and the record does not say which it is of");
  if (!is_routed && !note.table.name.empty() && is_tombstone(record, event)) return note.table;
  const std::string_view topic = is_routed ? event.topic.routed_from : record.lane->input.topic;
  const std::optional<QualifiedName> found =
      connector_ != nullptr ? table_in(connector_->table_of(topic), 2) : table_in(topic, 3);
  if (found) return *found;
  throw Error(ErrorKind::usage,
              fmt::format("the records of {} do not say what table they are of, and nor does its name",
                          record.lane->input.topic),
              "Leave the topic out, or have the flattening add the fields schema and table");
}

void TopicSink::write(const Item& item) {
  const Event& event = item.event;
  const InputRecord& record = InputRecord::of(item);
  PartitionNote& note = source_.place_of(*record.lane).note;
  if (event.op == Op::other || (note.ends_in_delete && is_tombstone(record, event))) return finish(item);
  check_applicable(record, event);
  QualifiedName table = table_of(item, note);
  if (tables_.convert(event, record, table, typed_.event)) {
    typed_.event.topic.follows_hole = record.offset < note.hole_until;
    // Debezium sends some changes again, which put older values into the sink than those that a later one withholds.
    const bool is_new = std::pair(event.commit_time_us, event.lsn) > note.newest;
    for (Cell& cell : typed_.event.cells) {
      if (is_new || !cell.has_value()) continue;
      cell.presence = Presence::present;
      cell.fill = Fill::none;
    }
    sink_.write(typed_);
  }
  if (event.op != Op::snapshot) note.newest = std::max(note.newest, {event.commit_time_us, event.lsn});
  if (note.table != table) {
    note.has_several_tables |= !note.table.name.empty();
    note.table = std::move(table);
  }
  finish(item);
}

void TopicSink::dead_letter(const Item& item, std::string_view reason) {
  sink_.dead_letter(item, reason);
  finish(item);
}

// The sink may commit before any write, so it gets each offset at once.
void TopicSink::finish(const Item& item) {
  const InputRecord& record = InputRecord::of(item);
  TopicSource::Place& place = source_.place_of(*record.lane);
  if (record.offset < place.note.next_offset) return;
  place.note.next_offset = record.offset + 1;
  place.note.ends_in_delete = item.event.op == Op::remove && !is_tombstone(record, item.event);
  save(place);
}

void TopicSink::save(TopicSource::Place& place) {
  place.note.serialize(note_);
  sink_.save_note({place.note_name, note_});
  place.is_unsaved = false;
}

bool TopicSink::commit(const Commit& commit) {
  for (auto& [lane, place] : source_.places()) {
    if (place.is_unsaved) save(place);
  }
  return sink_.commit(commit);
}

}  // namespace detoast::kafka
