#pragma once

#include <map>

#include "connectors/iceberg/sink/lake_options.h"
#include "connectors/iceberg/sink/sorted_records.h"
#include "connectors/iceberg/table/row_key.h"

namespace detoast::iceberg {

/// A change of a row is one of these letters, and then the id and the stored value of each field that is not NULL.
inline constexpr char row_written = 'w', row_removed = 'r';

/// Gives changes as rows with these fields.
class ChangeDecoder {
 public:
  explicit ChangeDecoder(const Fields& fields);
  /// It lives until the next call, and as long as `change`.
  std::span<Stored> row_of(std::string_view change);

 private:
  /// The ids, in order, with their places in a row.
  std::vector<std::pair<int, std::size_t>> places_;
  std::vector<Stored> row_;
};

struct StagedTable {
  QualifiedName name;
  std::string uuid, source_label;
  /// As of the latest writes. It has no fields for a history.
  RowKey key;
  /// Starts the keys of its records.
  std::string prefix;
  /// These two are true if it may have such changes.
  bool has_changes = false, has_removals = false;
  /// The table was empty, and has since had nothing but the rows of one snapshot.
  bool has_only_first_rows = false;
  /// The rows of snapshots and backfills in the open transaction.
  std::uint64_t read_rows = 0;
};

/// The changes that no table has yet, in transactions. A commit here only marks how far they may go to the tables.
class StagedChanges {
 public:
  explicit StagedChanges(const LakeOptions& options)
      : options_(options), records_(options.folder, options.sorting_bytes) {}

  /// It lives as long as this does.
  StagedTable& table(const StagedTable& wanted);
  std::map<std::string, StagedTable>& tables() { return tables_; }

  /// `key` is empty for a table without a unique one, whose changes keep their order.
  void add(StagedTable& table, std::string_view key, std::string_view change);
  void truncate(StagedTable& table);
  /// The last change of that row, which is a removal after a truncate; nothing if there is none.
  std::optional<std::string> find(const StagedTable& table, std::string_view key);

  void set_savepoint() { savepoint_ = next_; }
  void roll_back_to_savepoint() { undo_from(savepoint_); }
  void roll_back();
  void commit() { committed_ = savepoint_ = next_; }

  /// Visits a table's committed changes since its last truncate: by their keys and for one key the latest first, or
  /// without keys in their order. Returns true if there is a truncate.
  bool visit_committed(const StagedTable& table,
                       const std::function<void(std::string_view key, std::string_view change)>& visit);
  void forget_committed();
  std::uint64_t size_bytes() const { return records_.size_bytes(); }

 private:
  void undo_from(std::uint64_t number);
  bool is_undone(std::uint64_t number) const;
  /// The number of the last truncate below `end`; zero if there is none.
  std::uint64_t last_truncate(const StagedTable& table, std::uint64_t end);

  const LakeOptions& options_;
  /// By their UUIDs.
  std::map<std::string, StagedTable> tables_;
  SortedRecords records_;
  /// Each is the number of the first record after it.
  std::uint64_t committed_ = 1, savepoint_ = 1, next_ = 1;
  /// The starts of ranges of numbers, by their ends.
  std::map<std::uint64_t, std::uint64_t> undone_;
  std::string key_;
};

}  // namespace detoast::iceberg
