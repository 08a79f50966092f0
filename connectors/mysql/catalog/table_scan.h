#pragma once

#include "connectors/kit/backfill/backfill.h"
#include "connectors/kit/backfill/read_rows.h"
#include "connectors/kit/sink_keys.h"
#include "connectors/kit/tables/key_condition.h"
#include "connectors/mysql/catalog/table_definition.h"

namespace detoast::mysql {

/// The queries that read a table's rows as cells. Keys are as events have them.
class TableScan {
 public:
  /// It selects NULL for the columns that `reads` is false for. The identity must outlive this.
  TableScan(const TableIdentity& identity, TableDefinition its_definition, RowImage image,
            const std::function<bool(const std::string& column)>& reads = {});

  /// `tail` follows WHERE.
  std::string select(const std::string& tail) const { return select_ + " WHERE " + tail; }
  /// The next rows in the key's order, above `after` and up to `until`. Each may be empty.
  std::string select_range(const std::vector<std::string>& after, const std::vector<std::string>& until,
                           std::size_t max_rows) const;
  /// It also gives rows whose keys only compare as equal, as in another case.
  std::string select_keys(const Backfill::Keys& keys) const;
  /// Empty if there are no rows.
  std::vector<std::string> read_highest_key(Connection& sql) const;
  /// Those of a sink's keys that no row has exactly.
  Backfill::Keys find_absent(Connection& sql, std::span<const PlainKey> keys) const;

  /// Sets `values` to a selected row's, which it copies into `arena`.
  void take_row(Connection::Row row, Arena& arena, std::vector<RawValue>& values) const;
  std::vector<std::string> key_parts(std::span<const RawValue> row) const;
  std::string key_of(std::span<const RawValue> row) const;

  const TableDefinition definition;
  const TableSchema schema;

 private:
  /// One that selects nothing else.
  TableScan of_key() const;
  std::vector<KeyPart> compared(const std::vector<std::string>& key) const;
  std::string key_list(std::string_view direction = {}) const;

  std::string select_;
};

}  // namespace detoast::mysql
