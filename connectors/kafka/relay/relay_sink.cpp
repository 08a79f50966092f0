#include "connectors/kafka/relay/relay_sink.h"

#include <algorithm>

#include "connectors/kafka/relay/state_records.h"
#include "detoast/error.h"
#include "formats/offload/offloaded_event.h"
#include "processor/model/flags.h"
#include "processor/stage/state/keys.h"

namespace detoast::kafka {
namespace {

bool changes_flags(const InputRecord& record, const Event& event) {
  if (event.cells.empty()) return false;
  return record.has_flags || std::ranges::any_of(event.cells, [](const Cell& cell) { return cell.fill > Fill::exact; });
}

Headers flagged_headers(const InputRecord& record, const Event& event) {
  Headers headers = record.headers.copy();
  if (!changes_flags(record, event)) return headers;
  for (const Flag& flag : all_flags) {
    const std::string columns = flagged_columns(event, flag);
    headers.remove(flag.header);
    if (!columns.empty()) headers.add(flag.header, columns);
  }
  return headers;
}

}  // namespace

std::span<const std::string_view> RelaySink::splice(const InputRecord& record, const Event& event) {
  pieces_.clear();
  record.splice(event, pieces_, spliced_);
  return pieces_;
}

void RelaySink::write(const Item& item) {
  InputRecord& record = InputRecord::of(item);
  Lane& lane = *record.lane;
  registry::Registry* const schemas = source_.session().options.schemas;
  if (record.key_schema) schemas->publish(*record.key_schema, lane.route->output.topic, registry::Side::key);
  if (record.value_schema) schemas->publish(*record.value_schema, lane.route->output.topic, registry::Side::value);
  std::optional<Headers> flagged;
  if (changes_flags(record, item.event)) flagged = flagged_headers(record, item.event);
  std::optional<OffloadedEvent> offloaded;
  if (offloader_ != nullptr) offloaded = offload_cells(item.event, *offloader_, references_);
  if (offloaded)
    (flagged ? *flagged : flagged.emplace(record.headers.copy())).add(offloaded_header, offloaded->columns);
  source_.session().producer.send(lane.route->output,
                                  {.partition = lane.input.number,
                                   .key = record.key,
                                   .value = splice(record, offloaded ? offloaded->event : item.event),
                                   .headers = flagged ? &*flagged : &record.headers,
                                   .timestamp_ms = record.timestamp_ms});
  lane.finish(record);
}

void RelaySink::dead_letter(const Item& item, std::string_view reason) {
  const InputRecord& record = InputRecord::of(item);
  Session& session = source_.session();
  // Returns why the topic does not take the record, filled as far as this event says.
  const auto send = [&](const Event& event) -> std::optional<Error> {
    Headers headers = flagged_headers(record, event);
    headers.add(reason_header, reason);
    headers.add("detoast.topic", record.lane->input.topic);
    headers.add("detoast.partition", std::to_string(record.lane->input.number));
    headers.add("detoast.offset", std::to_string(record.offset));
    try {
      session.producer.send(session.routes.dead_letters(), {.key = record.key,
                                                            .value = splice(record, event),
                                                            .headers = &headers,
                                                            .timestamp_ms = record.timestamp_ms});
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::input) throw;
      return error;
    }
    return std::nullopt;
  };
  if (send(item.event)) {
    Event unfilled = item.event;
    unfilled.unfill();
    if (const std::optional<Error> error = send(unfilled)) {
      throw Error(ErrorKind::failed, source_.locate(item) + " cannot be dead-lettered: " + error->what());
    }
  }
  record.lane->finish(record);
}

void RelaySink::drop(const Item& item) {
  const InputRecord& record = InputRecord::of(item);
  record.lane->finish(record);
}

void RelaySink::log(const Changes& changes) {
  Session& session = source_.session();
  for (const KeySpace key_space : all_key_spaces) {
    for (const auto& change : changes.on(key_space)) {
      const std::string_view scope = KeyParts(change.first).scope;
      if (scope.empty()) continue;
      Lane* const lane = session.lanes.of_scope(scope);
      if (lane == nullptr) throw std::logic_error("the state of a partition changed after it was given up");
      send_change(session.producer, lane->route->changelog, key_space, change, {.partition = lane->input.number});
      lane->has_logged = true;
    }
  }
}

// Other instances may be waiting for what has no scope, and the shared topic's reader writes to the same keys.
bool RelaySink::take_changes(const Changes& changes) {
  const std::string shared_prefix = scope_prefix({});
  const auto is_shared = [&](const auto& change) { return change.first.starts_with(shared_prefix); };
  for (const KeySpace key_space : all_key_spaces) {
    if (std::ranges::any_of(changes.on(key_space), is_shared)) return false;
  }
  log(changes);
  return true;
}

bool RelaySink::commit(const Commit& commit) {
  Session& session = source_.session();
  log(commit.changes);
  const bool has_handoffs = session.shared.send_handoffs(session.producer, commit.changes);
  session.lanes.begin_commit(session.producer, has_handoffs ? &session.routes.shared() : nullptr);
  return true;
}

bool RelaySink::end_commit(Changes& changes, std::chrono::milliseconds wait) {
  Session& session = source_.session();
  if (!session.producer.end_commit(wait)) return false;
  session.lanes.end_commit(changes);
  return true;
}

}  // namespace detoast::kafka
