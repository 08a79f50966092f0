#include "connectors/iceberg/maintenance/compaction.h"

#include <fmt/core.h>

#include "connectors/iceberg/table/rewrite.h"
#include "connectors/iceberg/table/snapshots.h"
#include "detoast/error.h"

namespace detoast::iceberg {
namespace {

std::vector<ContentFile> choose_files(const LiveFiles& live, const DeletedRows& deleted, const FileLimits& limits) {
  const auto has_deletes = [&](const ContentFile& file) { return deleted.of(file.path) != nullptr; };
  std::map<std::pair<int, Partition>, std::vector<ContentFile>> partitions;
  for (const ContentFile& file : live.data) {
    if (has_deletes(file) || file.size_bytes < limits.size_bytes / 2)
      partitions[{file.spec_id, file.partition}].push_back(file);
  }
  std::vector<ContentFile> chosen;
  for (const auto& [partition, files] : partitions) {
    if (files.size() > 1 || has_deletes(files[0])) chosen.insert(chosen.end(), files.begin(), files.end());
  }
  return chosen;
}

std::set<std::string> paths_of(const std::vector<ContentFile>& files) {
  std::set<std::string> paths;
  for (const ContentFile& file : files) paths.insert(file.path);
  return paths;
}

enum class Attempt : std::uint8_t { committed, overtaken, outdated };

// The rows that have been deleted since the rewrite began are deleted in the new files too.
Attempt try_to_replace(Catalog& catalog, const Table& table, const Rewrite& rewrite,
                       const std::set<std::string>& applied_deletes) {
  const LiveFiles live(table);
  const std::set<std::string> replaced = paths_of(rewrite.old_files());
  if (!std::ranges::includes(paths_of(live.data), replaced)) return Attempt::outdated;
  std::vector<ContentFile> later = live.deletes;
  std::erase_if(later, [&](const ContentFile& file) { return applied_deletes.contains(file.path); });
  DeletedRows deleted;
  deleted.read(table, later, rewrite.old_files());
  const std::vector<ContentFile> deletes = rewrite.moved(deleted).write(table);
  SnapshotChange change{
      rewrite.new_files(),
      [&](const ContentFile& file) { return replaced.contains(file.path) || applied_deletes.contains(file.path); },
      true};
  change.added.insert(change.added.end(), deletes.begin(), deletes.end());
  if (commit_snapshot(catalog, table, change, TableUpdate(table.metadata))) return Attempt::committed;
  table.discard(deletes);
  return Attempt::overtaken;
}

}  // namespace

Compacted compact_table(Catalog& catalog, const QualifiedName& name, const FileLimits& limits) {
  const std::optional<Table> table = catalog.load(name);
  if (!table) throw Error(ErrorKind::usage, fmt::format("the sink has no table {}", label_of(name)), "Check --table");
  const LiveFiles live(*table);
  DeletedRows deleted;
  deleted.read(*table, live.deletes, live.data);
  std::vector<ContentFile> chosen = choose_files(live, deleted, limits);
  if (chosen.empty() && live.deletes.empty()) return {};
  const Rewrite rewrite(*table, std::move(chosen), std::move(deleted), table->metadata.fields, nullptr, limits);
  Attempt attempt = Attempt::overtaken;
  retry_conflicts(table->label(), [&] {
    const std::optional<Table> now = catalog.load(name);
    const bool is_same = now && now->metadata.uuid == table->metadata.uuid;
    attempt = is_same ? try_to_replace(catalog, *now, rewrite, paths_of(live.deletes)) : Attempt::outdated;
    return attempt != Attempt::overtaken;
  });
  if (attempt == Attempt::committed)
    return {rewrite.old_files().size(), live.deletes.size(), rewrite.new_files().size()};
  table->discard(rewrite.new_files());
  throw Error(ErrorKind::transient,
              fmt::format("{} was truncated or rewritten while it was being compacted", table->label()));
}

}  // namespace detoast::iceberg
