#include "connectors/iceberg/table/snapshots.h"

#include <fmt/core.h>

#include <random>
#include <thread>

#include "detoast/error.h"

namespace detoast::iceberg {
namespace {

using Status = ManifestEntry::Status;

// This many manifests of about one size become one.
constexpr std::size_t merged_at_once = 8;
constexpr std::int64_t max_merged_bytes = std::int64_t{1} << 20U;

class SnapshotWriter {
 public:
  SnapshotWriter(const Table& table, const SnapshotChange& change) : table_(table), change_(change) {
    std::random_device random;
    snapshot_ = {.id = std::uniform_int_distribution<std::int64_t>(1, INT64_MAX)(random),
                 .sequence = table.metadata.last_sequence + 1,
                 .time_ms = std::max(now_ms(), table.metadata.updated_ms + 1),
                 .summary = change.notes};
  }

  const Snapshot& write() {
    add_new_files();
    std::map<std::tuple<bool, int, int>, std::vector<Manifest>> by_size;
    for (Manifest& old : manifests_of(table_, table_.metadata.current())) {
      if (old.live_files() == 0) continue;
      if (loses_files(old)) {
        rewrite({old});
      } else if (old.size_bytes >= max_merged_bytes) {
        manifests_.push_back(std::move(old));
      } else {
        const auto size_class = static_cast<int>(std::bit_width(static_cast<std::uint64_t>(old.live_files())) - 1) / 3;
        by_size[{old.has_deletes, old.spec_id, size_class}].push_back(std::move(old));
      }
    }
    for (auto& [kind, alike] : by_size) {
      const auto count = static_cast<std::ptrdiff_t>(merged_at_once);
      for (; alike.size() >= merged_at_once; alike.erase(alike.end() - count, alike.end()))
        rewrite({alike.end() - count, alike.end()});
      manifests_.insert(manifests_.end(), alike.begin(), alike.end());
    }
    summarise();
    snapshot_.manifest_list = written_.emplace_back(table_.metadata_url("-snapshot.avro"));
    table_.storage.write(snapshot_.manifest_list,
                         manifest_list_file(manifests_, snapshot_, table_.metadata.current_id));
    return snapshot_;
  }

  void discard() const {
    for (const std::string& url : written_) table_.storage.discard(url);
  }

 private:
  ManifestWriter open(int spec_id, bool has_deletes) {
    return {table_.metadata,
            {.path = table_.metadata_url("-manifest.avro"),
             .spec_id = spec_id,
             .has_deletes = has_deletes,
             .sequence = snapshot_.sequence,
             .snapshot_id = snapshot_.id}};
  }

  void store(ManifestWriter& writer) {
    table_.storage.write(written_.emplace_back(writer.manifest().path), writer.finish());
    manifests_.push_back(writer.manifest());
  }

  void count(const ContentFile& file, bool is_added) {
    const bool is_data = file.content == Content::data;
    const char* const verb = is_added ? "added" : is_data ? "deleted" : "removed";
    ++counts_[fmt::format("{}-{}-files", verb, is_data ? "data" : "delete")];
    counts_[fmt::format("{}-{}", verb, is_data ? "records" : "position-deletes")] += file.rows;
    counts_[is_added ? "added-files-size" : "removed-files-size"] += file.size_bytes;
  }

  void add_new_files() {
    std::map<std::pair<int, bool>, std::vector<const ContentFile*>> kinds;
    for (const ContentFile& file : change_.added) kinds[{file.spec_id, file.content != Content::data}].push_back(&file);
    for (const auto& [kind, files] : kinds) {
      ManifestWriter writer = open(kind.first, kind.second);
      for (const ContentFile* file : files) {
        writer.add({Status::added, snapshot_.id, snapshot_.sequence, snapshot_.sequence, *file});
        count(*file, true);
      }
      store(writer);
    }
  }

  bool loses_files(const Manifest& manifest) const {
    bool loses = false;
    if (change_.removes)
      visit_live_files(table_, manifest, [&](const ManifestEntry& entry) { loses |= change_.removes(entry.file); });
    return loses;
  }

  void rewrite(const std::vector<Manifest>& alike) {
    ManifestWriter writer = open(alike[0].spec_id, alike[0].has_deletes);
    for (const Manifest& old : alike) {
      visit_live_files(table_, old, [&](ManifestEntry& entry) {
        entry.status = change_.removes && change_.removes(entry.file) ? Status::deleted : Status::existing;
        if (entry.status == Status::deleted) {
          entry.snapshot_id = snapshot_.id;
          count(entry.file, false);
        }
        writer.add(entry);
      });
    }
    store(writer);
  }

  // An engine that is compacting looks for new deletes only in the snapshots that say "overwrite" or "delete".
  void summarise() {
    const bool takes_rows = counts_.contains("added-delete-files") || counts_.contains("deleted-data-files");
    snapshot_.summary["operation"] = change_.only_rewrites                  ? "replace"
                                     : !takes_rows                          ? "append"
                                     : counts_.contains("added-data-files") ? "overwrite"
                                                                            : "delete";
    const Snapshot* const parent = table_.metadata.current();
    if (const std::string total = "total-files-size"; parent == nullptr || parent->summary.contains(total)) {
      const auto count_of = [&](const char* name) { return counts_.contains(name) ? counts_[name] : 0; };
      counts_[total] = (parent != nullptr ? std::strtoll(parent->summary.at(total).c_str(), nullptr, 10) : 0) +
                       count_of("added-files-size") - count_of("removed-files-size");
    }
    for (const char* total : {"total-records", "total-data-files", "total-delete-files", "total-position-deletes",
                              "total-equality-deletes"})
      counts_[total] = 0;
    for (const Manifest& manifest : manifests_) {
      counts_[manifest.has_deletes ? "total-delete-files" : "total-data-files"] += manifest.live_files();
      counts_[manifest.has_deletes ? "total-position-deletes" : "total-records"] += manifest.rows[0] + manifest.rows[1];
    }
    for (const auto& [name, number] : counts_) snapshot_.summary[name] = std::to_string(number);
  }

  const Table& table_;
  const SnapshotChange& change_;
  Snapshot snapshot_;
  std::vector<Manifest> manifests_;
  std::map<std::string, std::int64_t> counts_;
  std::vector<std::string> written_;
};

}  // namespace

std::vector<Manifest> manifests_of(const Table& table, const Snapshot* snapshot) {
  return snapshot == nullptr ? std::vector<Manifest>()
                             : read_manifest_list(table.storage.read(snapshot->manifest_list));
}

void visit_live_files(const Table& table, const Manifest& manifest, const std::function<void(ManifestEntry&)>& visit) {
  read_manifest(table.storage.read(manifest.path), table.metadata, manifest, [&](ManifestEntry& entry) {
    if (entry.status == Status::deleted) return;
    if (entry.file.content == Content::equality_deletes) {
      throw Error(
          ErrorKind::usage,
          fmt::format("{} in the sink has equality deletes, which another writer has made", table.label()),
          "Stop that writer, and have an engine rewrite the table. Or drop the table, so that detoast creates it");
    }
    visit(entry);
  });
}

LiveFiles::LiveFiles(const Table& table) {
  for (const Manifest& manifest : manifests_of(table, table.metadata.current())) {
    visit_live_files(table, manifest, [&](ManifestEntry& entry) {
      entry.file.metrics = {};
      (entry.file.content == Content::data ? data : deletes).push_back(std::move(entry.file));
    });
  }
}

std::optional<Table> commit_snapshot(Catalog& catalog, const Table& table, const SnapshotChange& change,
                                     TableUpdate update) {
  SnapshotWriter writer(table, change);
  const Snapshot& snapshot = writer.write();
  update.add_snapshot(table.metadata, snapshot);
  std::optional<Table> committed = catalog.commit(table, update);
  // A request that was sent twice on its way is in conflict with itself.
  if (!committed || !committed->metadata.snapshots.contains(snapshot.id))
    committed = catalog.load(table.name, Snapshots::all);
  if (!committed || !committed->metadata.snapshots.contains(snapshot.id)) {
    writer.discard();
    return std::nullopt;
  }
  committed->metadata.current_id = snapshot.id;
  return committed;
}

void retry_conflicts(const std::string& label, const std::function<bool()>& attempt) {
  constexpr int max_attempts = 20;
  for (int tried = 1; !attempt(); ++tried) {
    if (tried == max_attempts)
      throw Error(ErrorKind::transient, fmt::format("other writers keep changing {} in the sink", label));
    std::this_thread::sleep_for(std::chrono::milliseconds(std::random_device()() % static_cast<unsigned>(20 * tried)));
  }
}

}  // namespace detoast::iceberg
