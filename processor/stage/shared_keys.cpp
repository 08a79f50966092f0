#include "processor/stage/shared_keys.h"

#include <fmt/core.h>

#include <algorithm>

#include "processor/base/log.h"
#include "processor/stage/learning.h"

namespace detoast {
namespace {

// A producer that retries can repeat a row, but not with other values.
bool is_second_snapshot_row(const Event& event, const RowRecord& record, std::span<const ColumnId> ids) {
  if (event.topic.snapshot_view.empty()) return false;
  for (std::size_t i = 0; i < ids.size(); ++i) {
    const StoredValue* const stored = record.find(ids[i]);
    if (stored == nullptr || stored->exact_from != event.read_at || event.cells[i].is_open()) continue;
    const std::optional<StoredValue> value = carried_value(event, event.cells[i], ids[i]);
    if (value && (value->has_bytes() || stored->has_bytes()) && !value->same_value(*stored)) return true;
  }
  return false;
}

// A row that was read from the table can be followed by the create that made it.
bool is_create_on_live_key(const Event& event, const RowRecord& record) {
  const auto is_read_later = [&](const StoredValue& value) { return event.is_before(value.exact_from); };
  return event.op == Op::create && event.lsn != Lsn{} && !event.topic.has_declared_key && !record.values.empty() &&
         std::ranges::none_of(record.values, is_read_later);
}

}  // namespace

bool has_unreliable_key(const Table& table, const Event& event) {
  const bool is_proven = table.topic.shared_key == event.key_columns && event.topic.key_trust != KeyTrust::verified;
  if (!is_proven && event.topic.key_trust != KeyTrust::unreliable) return false;
  if (std::ranges::any_of(event.cells, &Cell::is_open)) {
    log::warn_once(fmt::format("no stored value is filled into {}: {}", event.table.label,
                               event.topic.key_trust == KeyTrust::unreliable
                                   ? event.topic.key_problem
                                   : "its events show that several rows share a key. Name the row's key with --key "
                                     "TABLE:COL; or, once the connector's key is unique, run detoast state forget"));
  }
  return true;
}

bool finds_shared_key(Tables& tables, Table& table, const Event& event, const Row& row, std::span<const ColumnId> ids) {
  const RowRecord& record = row.record;
  if (!event.source.redelivers || event.topic.key_trust == KeyTrust::verified || !row.exists) return false;
  // Without a commit time, a create that waited for the delete looks like an old event.
  const bool is_update_after_delete =
      event.op == Op::update && record.is_deleted() && !event.topic.is_op_guessed && event.commit_time_us != 0;
  const bool is_proven = is_update_after_delete || is_second_snapshot_row(event, record, ids);
  if ((!is_proven && !is_create_on_live_key(event, record)) || table.is_truncated(record)) return false;
  if (!is_proven) {
    log::warn_once(
        fmt::format("{} has a create for a key that has a row. Either a truncate or a delete was left out, which is "
                    "harmless, or rows share that key and can get each other's values: give --source or --key",
                    event.table.label));
    return false;
  }
  for (auto& [key, same] : tables.all()) {
    if (same.id != table.id) continue;
    same.topic.shared_key = event.key_columns;
    tables.save(same);
  }
  return has_unreliable_key(table, event);
}

}  // namespace detoast
