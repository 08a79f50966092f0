#include "connectors/iceberg/table/expiry.h"

#include <set>

#include "connectors/iceberg/table/snapshots.h"

namespace detoast::iceberg {
namespace {

bool is_own_file(const TableMetadata& table, const std::string& url) {
  const auto is_in = [&](const std::string& folder) {
    return !folder.empty() && url.starts_with(folder.ends_with('/') ? folder : folder + '/');
  };
  return url.find("/../") == std::string::npos && (is_in(table.location) || is_in(table.property("write.data.path")) ||
                                                   is_in(table.property("write.metadata.path")));
}

std::set<std::string> files_only_in(const Table& table, const std::set<std::int64_t>& old_ids) {
  std::set<std::string> files;
  std::map<std::string, Manifest> old;
  std::map<std::string, Manifest> kept;
  for (const auto& [id, snapshot] : table.metadata.snapshots) {
    if (old_ids.contains(id)) files.insert(snapshot.manifest_list);
    for (const Manifest& manifest : manifests_of(table, &snapshot))
      (old_ids.contains(id) ? old : kept).try_emplace(manifest.path, manifest);
  }
  for (const auto& [path, manifest] : old) {
    if (kept.contains(path)) continue;
    files.insert(path);
    visit_live_files(table, manifest, [&](const ManifestEntry& entry) { files.insert(entry.file.path); });
  }
  for (const auto& [path, manifest] : kept)
    visit_live_files(table, manifest, [&](const ManifestEntry& entry) { files.erase(entry.file.path); });
  std::erase_if(files, [&](const std::string& url) { return !is_own_file(table.metadata, url); });
  return files;
}

}  // namespace

// A writer builds on the current snapshot, so no commit meanwhile can name one of those files.
Expired expire_snapshots(Catalog& catalog, const QualifiedName& name,
                         const std::function<bool(const Snapshot&)>& is_old) {
  const std::optional<Table> table = catalog.load(name, Snapshots::all);
  if (!table || table->metadata.property("gc.enabled") == "false") return {};
  std::set<std::int64_t> ids;
  for (const auto& [id, snapshot] : table->metadata.snapshots) {
    if (!table->metadata.named_ids.contains(id) && is_old(snapshot)) ids.insert(id);
  }
  if (ids.empty()) return {};
  const std::set<std::string> files = files_only_in(*table, ids);
  TableUpdate update(table->metadata);
  update.remove_snapshots({ids.begin(), ids.end()});
  retry_conflicts(table->label(), [&] { return catalog.commit(*table, update).has_value(); });
  for (const std::string& url : files) table->storage.discard(url);
  return {ids.size(), files.size()};
}

}  // namespace detoast::iceberg
