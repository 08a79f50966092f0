// Manifests, which list a table's files, and the manifest list of a snapshot.
#pragma once

#include "connectors/iceberg/format/avro_file.h"
#include "connectors/iceberg/format/metadata.h"

namespace detoast::iceberg {

/// The numbers are Iceberg's.
enum class Content : std::uint8_t { data, position_deletes, equality_deletes };

struct ContentFile {
  /// By the ids of the fields.
  struct Metrics {
    std::vector<std::pair<int, std::int64_t>> sizes, values, nulls, nans;
    std::vector<std::pair<int, std::string>> lower_bounds, upper_bounds;
  };

  Content content = Content::data;
  std::string path, format = "PARQUET";
  int spec_id = 0;
  Partition partition;
  std::int64_t rows = 0, size_bytes = 0;
  Metrics metrics;
  std::vector<std::int64_t> split_offsets;
  std::optional<std::int64_t> sort_order_id;
};

struct ManifestEntry {
  enum class Status : std::uint8_t { existing, added, deleted };

  Status status = Status::added;
  std::int64_t snapshot_id = 0, sequence = 0, file_sequence = 0;
  ContentFile file;
};

/// What a manifest list has of one.
struct Manifest {
  struct PartitionSummary {
    bool has_null = false;
    std::optional<bool> has_nan;
    std::optional<std::string> lower_bound, upper_bound;
  };

  std::int64_t live_files() const { return files[0] + files[1]; }

  std::string path;
  std::int64_t size_bytes = 0;
  int spec_id = 0;
  bool has_deletes = false;
  std::int64_t sequence = 0, min_sequence = 0, snapshot_id = 0;
  /// By the status of their entries.
  std::array<std::int64_t, 3> files{}, rows{};
  std::optional<std::vector<PartitionSummary>> partitions;
};

class ManifestWriter {
 public:
  /// `manifest` has what is known before its entries: all but its size, counts and summaries.
  ManifestWriter(const TableMetadata& table, Manifest manifest);

  void add(const ManifestEntry& entry);
  /// Returns the file.
  std::string finish();
  /// It is complete after finish().
  const Manifest& manifest() const { return manifest_; }

 private:
  const PartitionSpec& spec_;
  Manifest manifest_;
  AvroFileWriter file_;
};

/// Gives each entry, with what it inherits from its manifest.
void read_manifest(std::string_view file, const TableMetadata& table, const Manifest& manifest,
                   const std::function<void(ManifestEntry&)>& take);

std::string manifest_list_file(const std::vector<Manifest>& manifests, const Snapshot& snapshot,
                               std::optional<std::int64_t> parent_id);
std::vector<Manifest> read_manifest_list(std::string_view file);

}  // namespace detoast::iceberg
