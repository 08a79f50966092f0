#pragma once

#include "connectors/iceberg/sink/lake.h"

namespace detoast::iceberg {

/// One table's part of a commit, once its files are written. The progress table has it before the table does, so any
/// later writer can carry it out.
struct TableCommit {
  static std::string serialize(const std::vector<TableCommit>& commits);
  static std::vector<TableCommit> parse(std::string_view bytes);

  /// True if there is nothing left to do: the table has it, is gone, or lacks earlier commits too.
  bool is_done(const std::optional<Table>& table) const;
  /// Does nothing if it is done. `owner` has the properties that name the pipeline.
  void carry_out(Lake& lake, const Properties& owner, const std::string& position) const;

  QualifiedName name;
  std::string uuid;
  /// The table's properties afterwards: how many commits it has had, and the last number in a history.
  std::int64_t number = 0, sequence = 0;
  bool truncates = false;
  /// With a unique key, each new row takes the place of any that has its key.
  bool has_unique_key = false;
  /// No row has the key of a new one, so the index is not needed yet. This is not stored.
  bool has_only_new_keys = false;
  std::vector<int> key_ids;
  /// Lists the new data files.
  std::string manifest;
  int spec_id = 0;
  /// A Parquet file of `removed_key_fields()`, with the keys of the other rows that go; empty if none does.
  std::string removals_url;
  std::int64_t removals_bytes = 0;
};

const Fields& removed_key_fields();

}  // namespace detoast::iceberg
