#include "processor/stage/unseen_changes.h"

#include <fmt/core.h>

#include <algorithm>

#include "processor/base/codes.h"
#include "processor/base/joined.h"
#include "processor/base/problems.h"
#include "processor/model/catalog.h"

namespace detoast {
namespace {

// Compaction goes by the message key, so under another key a row can lose its last record to another row's.
bool is_within_hole(const Table& table, const Event& event) {
  return event.topic.offset < table.topic.hole.until || event.topic.has_declared_key;
}

}  // namespace

void follow_catalog(Tables& tables, Table& table, const Event& event) {
  if (!event.source.redelivers) return;
  if (!table.topic.first_xid && event.xid) {
    table.topic.first_xid = event.xid;
    tables.save(table);
  }
  const TableReading* const reading = event.topic.catalog;
  if (reading == nullptr) return;
  const auto [entry, is_first] = table.topic.catalog.try_emplace(reading->label);
  CatalogNote& note = entry->second;
  if (note.fingerprint == reading->fingerprint) return;
  const ColumnSet changed =
      is_first ? reading->changed_since(table.topic.first_xid, event) : reading->changed_since(note.fingerprint);
  note.fingerprint = reading->fingerprint;
  if (changed.empty()) return tables.save(table);

  note.suspect.add(changed);
  note.suspect_until = reading->lsn;
  note.suspect_until_us = reading->time_us;
  Invalidation invalidation{.spare_read_from = reading->lsn};
  if (!changed.all) invalidation.columns.assign(changed.names.begin(), changed.names.end());
  tables.invalidate(table, invalidation);
  problems::report(
      codes::values_may_differ, reading->label,
      fmt::format("a schema change may have changed {} of {} with no event. Those stored from before it are "
                  "dropped, and a sink keeps its old ones until each row changes or is read again",
                  changed.all ? "values" : "the values in " + joined(changed.names, ", "), reading->label));
}

const ColumnSet* suspect_columns(const Table& table, const Event& event) {
  if (event.topic.catalog == nullptr) return nullptr;
  const auto note = table.topic.catalog.find(event.topic.catalog->label);
  return note != table.topic.catalog.end() && note->second.may_precede_change(event) ? &note->second.suspect : nullptr;
}

void open_hole(Tables& tables, std::string_view scope, std::int64_t partition_end) {
  std::vector<Table*> in_scope;
  for (auto& [key, table] : tables.all()) {
    if (table.scope == scope) in_scope.push_back(&table);
  }
  for (Table* table : in_scope) {
    // The sweeper has nothing to free for it.
    if (table->swept_revision == table->revision) ++table->swept_revision;
    // The rows of several tables can share a message key.
    const std::int64_t until = in_scope.size() > 1 ? INT64_MAX : partition_end;
    table->topic.hole = {++table->revision, std::max(table->topic.hole.until, until)};
    tables.save(*table);
  }
}

void pass_hole(Tables& tables, Table& table, const Event& event) {
  if (table.topic.hole.revision == 0 || is_within_hole(table, event)) return;
  table.topic.hole = {};
  tables.save(table);
}

bool may_have_missed_change(const Table& table, const RowRecord& record, const Event& event) {
  return record.revision < table.topic.hole.revision && is_within_hole(table, event);
}

}  // namespace detoast
