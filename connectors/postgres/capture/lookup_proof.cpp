#include "connectors/postgres/capture/lookup_proof.h"

#include <algorithm>
#include <unordered_map>
#include <utility>

namespace detoast::postgres {
namespace {

constexpr std::chrono::milliseconds max_proof_wait{250};

Oid relation_of(const Event& event, std::span<const std::string_view> messages) {
  return std::get<pgoutput::Change>(pgoutput::parse(messages[event.capture.message_index])).relation;
}

// The stream ends where the log is flushed, and only a commit flushes it at once.
void flush_log(Connection& sql, Lsn lsn) {
  if (sql.is_standby() || sql.query("SELECT pg_current_wal_flush_lsn() >= $1", {to_string(lsn)}).flag(0, 0)) return;
  sql.query(
      "BEGIN READ WRITE; SET LOCAL synchronous_commit = local; SELECT pg_logical_emit_message(true, 'detoast', "
      "'lookup'); COMMIT");
}

bool is_unaltered(const CapturedTable& table, const ProofParts& parts) {
  const std::optional<Oid> oid = find_relation(parts.sql, table.identity.schema, table.identity.name);
  const std::optional<CatalogTable> now = oid ? read_table(parts.sql, *oid) : std::nullopt;
  return now && Fingerprint::of(*now, read_membership(parts.sql, *now, parts.publication)) == table.note.fingerprint;
}

/// Follows the messages after some events, and takes the proof from each value that one of them may have changed.
class LaterChanges {
 public:
  LaterChanges(Oid relation, const TableLayout& layout) : relation_(relation), layout_(layout) {}

  /// From now on.
  void watch(Event& event) {
    for (LookedUp::Value& value : event.looked_up.values) value.is_proven = true;
    watched_.emplace(*event.key, &event);
  }

  void see(const pgoutput::Message& message) {
    if (const auto* truncate = std::get_if<pgoutput::Truncate>(&message)) {
      if (std::ranges::count(truncate->relations, relation_) > 0) give_up();
    } else if (const auto* change = std::get_if<pgoutput::Change>(&message)) {
      if (change->relation == relation_ && !watched_.empty()) see(*change);
    }
  }

  void give_up() {
    for (const auto& [key, event] : std::exchange(watched_, {})) doubt(*event, nullptr);
  }

 private:
  using Values = std::vector<pgoutput::TupleValue>;

  /// Empty if the tuple lacks a part of it.
  std::string_view key_of(const Values& values) {
    const auto has = [&](std::size_t column) { return values[column].presence == Presence::present; };
    if (!std::ranges::all_of(layout_.key, has)) return {};
    return layout_.make_key(keys_, [&](std::size_t column) { return values[column].text; });
  }

  void see(const pgoutput::Change& change) {
    keys_.clear();
    pgoutput::read_tuple(change.old_tuple, layout_.columns.size(), old_);
    pgoutput::read_tuple(change.new_tuple, layout_.columns.size(), new_);
    for (const std::size_t column : layout_.key) {
      if (new_[column].presence == Presence::withheld) new_[column] = old_[column];
    }
    const std::string_view old_key = key_of(old_);
    const std::string_view new_key = key_of(new_);
    if (old_key.empty() && new_key.empty()) return give_up();
    const bool keeps_row = change.op == Op::update && (old_key.empty() || old_key == new_key);
    for (const std::string_view key : {old_key, new_key}) {
      for (auto [at, end] = watched_.equal_range(key); at != end; ++at) doubt(*at->second, keeps_row ? &new_ : nullptr);
    }
  }

  /// With the row's new values, only those that it does not withhold are in doubt.
  void doubt(Event& event, const Values* row) const {
    for (LookedUp::Value& value : event.looked_up.values) {
      const auto column = std::ranges::find(layout_.columns, event.cells[value.cell].name, &ColumnSchema::name);
      value.is_proven &=
          row != nullptr &&
          (*row)[static_cast<std::size_t>(column - layout_.columns.begin())].presence == Presence::withheld;
    }
  }

  Oid relation_;
  const TableLayout& layout_;
  std::unordered_multimap<std::string_view, Event*> watched_;
  Values old_, new_;
  Arena keys_;
};

/// The batch's messages, and then the held ones of the transactions that commit before `lsn`.
std::vector<std::string_view> messages_until(Lsn lsn, const ProofParts& parts) {
  std::vector<std::string_view> messages(parts.messages.begin(), parts.messages.end());
  for (const ReadAhead::HeldFrame& held : parts.ahead.held()) {
    if (held.message.starts_with('B') && std::get<pgoutput::Begin>(pgoutput::parse(held.message)).commit_lsn >= lsn)
      break;
    if (!held.message.empty()) messages.emplace_back(held.message);
  }
  return messages;
}

/// The index after the last message that describes the relation; zero if none does.
std::size_t after_last_description(std::span<const std::string_view> messages, Oid relation) {
  for (std::size_t i = messages.size(); i > 0; --i) {
    const std::string_view message = messages[i - 1];
    if (message.starts_with('R') && std::get<pgoutput::Relation>(pgoutput::parse(message)).oid == relation) return i;
  }
  return 0;
}

}  // namespace

void prove_lookups(std::span<LookupRequest> requests, const ProofParts& parts) {
  const Oid relation = relation_of(*requests.front().event, parts.messages);
  const Relations::Resolved& resolved = parts.relations.last_resolved(relation);
  // A row can come back through another partition, whose messages have a layout of their own.
  if (resolved.table == nullptr || resolved.is_leaf) return;
  std::vector<Event*> events;
  Lsn read_at{};
  for (const LookupRequest& request : requests) {
    Event& event = *request.event;
    if (event.looked_up.values.empty() || event.lsn < resolved.table->note.suspect_until ||
        relation_of(event, parts.messages) != relation) {
      continue;
    }
    events.push_back(&event);
    read_at = std::max(read_at, event.looked_up.read_at);
  }
  if (events.empty()) return;
  if (!parts.ahead.reach(read_at, {})) {
    if (parts.ahead.is_full()) return;
    flush_log(parts.sql, read_at);
    if (!parts.ahead.reach(read_at, max_proof_wait)) return;
  }
  if (!is_unaltered(*resolved.table, parts)) return;

  const std::vector<std::string_view> messages = messages_until(read_at, parts);
  const std::size_t first = after_last_description(messages, relation);
  std::erase_if(events, [&](const Event* event) { return event->capture.message_index < first; });
  if (events.empty()) return;
  LaterChanges later(relation, *resolved.layout);
  auto next = events.begin();
  try {
    for (std::size_t i = (*next)->capture.message_index; i < messages.size(); ++i) {
      later.see(pgoutput::parse(messages[i]));
      if (next != events.end() && (*next)->capture.message_index == i) later.watch(**next++);
    }
  } catch (const Error&) {
    later.give_up();
    throw;
  }
}

}  // namespace detoast::postgres
