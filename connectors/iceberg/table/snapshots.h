// Reading a table's snapshots, and adding one.
#pragma once

#include "connectors/iceberg/catalog/catalog.h"
#include "connectors/iceberg/format/manifests.h"

namespace detoast::iceberg {

/// None for null.
std::vector<Manifest> manifests_of(const Table& table, const Snapshot* snapshot);

/// Gives each file that the manifest has not deleted.
void visit_live_files(const Table& table, const Manifest& manifest, const std::function<void(ManifestEntry&)>& visit);

/// Those of the current snapshot, without their metrics.
struct LiveFiles {
  /// Throws ErrorKind::usage if there are equality deletes.
  explicit LiveFiles(const Table& table);

  std::vector<ContentFile> data, deletes;
};

struct SnapshotChange {
  /// Files of data and of deletes.
  std::vector<ContentFile> added;
  /// True for the files that go; null if none does.
  std::function<bool(const ContentFile&)> removes;
  /// It changes no row.
  bool only_rewrites = false;
  /// For its summary.
  Properties notes;
};

/// Writes the manifests, and commits them together with `update`. It merges small manifests, so that their number grows
/// only with the logarithm of the files. Nothing if the table is no longer as it was loaded.
std::optional<Table> commit_snapshot(Catalog& catalog, const Table& table, const SnapshotChange& change,
                                     TableUpdate update);

/// Calls `attempt` until it returns true, with a pause between. Throws ErrorKind::transient after twenty calls.
void retry_conflicts(const std::string& label, const std::function<bool()>& attempt);

}  // namespace detoast::iceberg
