#include "connectors/iceberg/sink/written_tables.h"

#include <fmt/core.h>

#include "connectors/iceberg/sink/table_marks.h"

namespace detoast::iceberg {
namespace {

constexpr std::string_view written_note_prefix = "written ";

// Where the snapshots between have expired, it cannot be told.
bool is_rolled_back(const Table& table, Catalog& catalog) {
  const std::int64_t own = table.metadata.number_property(snapshot_property);
  const Snapshot* snapshot = table.metadata.current();
  if (snapshot == nullptr || snapshot->sequence <= own) return (snapshot != nullptr ? snapshot->sequence : 0) < own;
  const std::optional<Table> whole = catalog.load(table.name, Snapshots::all);
  while (snapshot->sequence > own && whole && whole->metadata.snapshots.contains(snapshot->parent_id.value_or(0))) {
    const Snapshot& parent = whole->metadata.snapshots.at(snapshot->parent_id.value_or(0));
    if (parent.sequence >= snapshot->sequence) break;
    snapshot = &parent;
  }
  return snapshot->sequence < own;
}

}  // namespace

void WrittenTables::restore(const Notes& notes) {
  for (const auto& [name, text] : notes) {
    if (!name.starts_with(written_note_prefix)) continue;
    Written& written = tables_[name.substr(written_note_prefix.size())];
    std::istringstream(text) >> written.commits >> written.accepted_snapshot;
  }
}

std::string WrittenTables::doubt_of(const Table& table, bool is_known, Catalog& catalog) const {
  const TableMetadata& metadata = table.metadata;
  const std::int64_t commits = metadata.number_property(commit_property);
  const auto found = tables_.find(metadata.uuid);
  const std::string start = table.label() + " in the sink ";
  if (found == tables_.end())
    return commits > 0 ? start + "has the rows of an earlier pipeline"
           : is_known  ? start + "is another table than before"
                       : "";
  if (commits != found->second.commits) return start + "lacks the last commits, as after a restore";
  const bool is_accepted = metadata.current_id.value_or(-1) == found->second.accepted_snapshot;
  return !is_accepted && is_rolled_back(table, catalog) ? start + "was rolled back" : "";
}

void WrittenTables::accept(const TableMetadata& table, Notes& notes) {
  save(table.uuid, {table.number_property(commit_property), table.current_id.value_or(-1)}, notes);
}

void WrittenTables::forget(const std::string& uuid, Notes& notes) {
  tables_.erase(uuid);
  notes[std::string(written_note_prefix) + uuid].clear();
}

void WrittenTables::save(const std::string& uuid, Written written, Notes& notes) {
  tables_[uuid] = written;
  notes[std::string(written_note_prefix) + uuid] = fmt::format("{} {}", written.commits, written.accepted_snapshot);
}

}  // namespace detoast::iceberg
