#include "connectors/iceberg/sink/data_files.h"

#include <fmt/core.h>

#include "connectors/iceberg/sink/table_marks.h"
#include "detoast/error.h"
#include "processor/base/bytes.h"

namespace detoast::iceberg {
namespace {

/// Takes the rows of any partitions in any order.
class PartitionWriter {
 public:
  PartitionWriter(const Table& table, const LakeOptions& options)
      : spec_(table.metadata.spec(table.metadata.default_spec_id)),
        fields_(plain_fields(table.metadata)),
        decoder_(fields_),
        files_(table, fields_, Content::data, options.limits),
        waiting_(options.folder, options.sorting_bytes / 2) {
    for (const PartitionField& part : spec_.fields) {
      sources_.push_back(
          static_cast<std::size_t>(std::ranges::find(fields_, part.source_id, &Field::id) - fields_.begin()));
      if (part.transform.kind == Transform::Kind::none ||
          (sources_.back() < fields_.size() && part.transform.takes(part.source_type)))
        continue;
      throw Error(
          ErrorKind::usage,
          fmt::format("{} in the sink is partitioned by {}, which detoast cannot compute", table.label(), part.name),
          "Drop that partition field");
    }
  }

  void add(std::string_view change) {
    if (spec_.fields.empty()) return files_.add(spec_.id, {}, decoder_.row_of(change));
    std::string key;
    for (const std::optional<std::string>& value : partition_of(decoder_.row_of(change))) put_element(key, value);
    // The highest number comes first, and the rows are to keep their order.
    waiting_.add({key, --countdown_, change});
  }

  std::vector<ContentFile> finish() {
    std::string key;
    Partition partition;
    waiting_.visit({}, [&](const SortedRecords::Record& record) {
      const Row row = decoder_.row_of(record.value);
      if (key != record.key) partition = partition_of(row);
      key = record.key;
      files_.add(spec_.id, partition, row);
      return true;
    });
    return files_.finish();
  }

 private:
  Partition partition_of(Row row) const {
    Partition partition;
    for (std::size_t i = 0; i < sources_.size(); ++i)
      partition.push_back(spec_.fields[i].transform.apply(spec_.fields[i].source_type,
                                                          sources_[i] < row.size() ? row[sources_[i]] : Stored()));
    return partition;
  }

  const PartitionSpec& spec_;
  Fields fields_;
  /// For each field of the spec, its column.
  std::vector<std::size_t> sources_;
  ChangeDecoder decoder_;
  FileWriter files_;
  SortedRecords waiting_;
  std::uint64_t countdown_ = UINT64_MAX;
};

class CommitWriter {
 public:
  CommitWriter(const Table& table, const StagedTable& staged, StagedChanges& changes, const LakeOptions& options)
      : table_(table), staged_(staged), changes_(changes), options_(options), rows_(table, options) {}

  std::optional<WrittenFiles> write() {
    const TableMetadata& metadata = table_.metadata;
    is_history(metadata) ? write_history() : staged_.key.is_unique ? write_by_key() : write_without_key();
    if (!has_changes_ && !commit_.truncates) return std::nullopt;
    if (removals_) {
      commit_.removals_bytes = removals_->close().size_bytes;
      Storage::finish(commit_.removals_url);
    }
    commit_.name = table_.name;
    commit_.uuid = metadata.uuid;
    commit_.number = metadata.number_property(commit_property) + 1;
    commit_.has_unique_key = staged_.key.is_unique;
    for (const Field& field : staged_.key.fields) commit_.key_ids.push_back(field.id);
    commit_.spec_id = metadata.default_spec_id;
    WrittenFiles written;
    ManifestWriter manifest(metadata, {.spec_id = commit_.spec_id});
    for (ContentFile& file : rows_.finish()) {
      ++written.count;
      written.size_bytes += static_cast<std::uint64_t>(file.size_bytes);
      manifest.add({.file = std::move(file)});
    }
    commit_.manifest = manifest.finish();
    written.commit = std::move(commit_);
    return written;
  }

 private:
  template <class Visit>
  void visit_changes(const Visit& visit) {
    commit_.truncates = changes_.visit_committed(staged_, [&](std::string_view key, std::string_view change) {
      has_changes_ = true;
      visit(key, change);
    });
  }

  void remove(std::string_view key) {
    if (!removals_)
      removals_ = table_.storage.create_parquet(commit_.removals_url = table_.metadata_url("-removals.parquet"),
                                                removed_key_fields(), std::size_t{1} << 20U);
    removals_->add(std::array<Stored, 1>{key});
  }

  void write_by_key() {
    std::string last;
    visit_changes([&](std::string_view key, std::string_view change) {
      if (key == last) return;
      last = key;
      change[0] == row_written ? rows_.add(change) : remove(key);
    });
  }

  // A removal takes an earlier row with its values: one of this commit, or else one of the table.
  void write_without_key() {
    if (!staged_.has_removals)
      return visit_changes([&](std::string_view /*key*/, std::string_view change) { rows_.add(change); });
    SortedRecords by_values(options_.folder, options_.sorting_bytes / 2);
    ChangeDecoder decoder(staged_.key.fields);
    std::string key;
    visit_changes([&](std::string_view number, std::string_view change) {
      staged_.key.append(key = "", decoder.row_of(change));
      by_values.add({key, ordered_bits<std::uint64_t>(number), change});
    });
    std::uint64_t unmatched = 0;
    const auto end_key = [&] {
      for (; unmatched > 0; --unmatched) remove(key);
    };
    by_values.visit({}, [&](const SortedRecords::Record& record) {
      if (record.key != key) end_key();
      key = record.key;
      record.value[0] == row_removed ? void(++unmatched) : unmatched > 0 ? void(--unmatched) : rows_.add(record.value);
      return true;
    });
    end_key();
  }

  void write_history() {
    const Field* const field = table_.metadata.field(history_fields().back().name);
    commit_.sequence = table_.metadata.number_property(sequence_property);
    std::string row;
    std::string number;
    visit_changes([&](std::string_view /*key*/, std::string_view change) {
      put_long(number = "", ++commit_.sequence);
      put_varint(row = change, field != nullptr ? static_cast<std::uint64_t>(field->id) : 0);
      put_text(row, number);
      rows_.add(row);
    });
  }

  const Table& table_;
  const StagedTable& staged_;
  StagedChanges& changes_;
  const LakeOptions& options_;
  PartitionWriter rows_;
  std::unique_ptr<ParquetWriter> removals_;
  TableCommit commit_;
  bool has_changes_ = false;
};

}  // namespace

std::optional<WrittenFiles> write_data_files(const Table& table, const StagedTable& staged, StagedChanges& changes,
                                             const LakeOptions& options) {
  return CommitWriter(table, staged, changes, options).write();
}

}  // namespace detoast::iceberg
