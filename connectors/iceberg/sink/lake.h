#pragma once

#include <memory>

#include "connectors/iceberg/sink/lake_options.h"
#include "connectors/iceberg/table/row_index.h"
#include "statestore/state_folder.h"

namespace detoast::iceberg {

/// The catalog, with the index of its tables' rows.
class Lake {
 public:
  explicit Lake(const LakeOptions& options)
      : options_(options), catalog_(open_catalog(options.url, options.properties)), temporary_(options.index_bytes) {}

  Catalog& catalog() const { return *catalog_; }
  Store& index_store();
  /// Throws NewPlan if the table with that name is gone, or is another.
  Table load(const QualifiedName& name, const std::string& uuid);

  /// A table as it was at the first call since forget_tables().
  struct IndexedTable {
    IndexedTable(Store& store, Table loaded, RowKey its_key)
        : table(std::move(loaded)), key(std::move(its_key)), index(store, table, key) {}

    Table table;
    RowKey key;
    RowIndex index;
  };
  IndexedTable& indexed(const QualifiedName& name, const std::string& uuid, const RowKey& key);
  /// The values of these fields, which live until the next call.
  Row read(const Table& table, const RowIndex::Place& place, const Fields& fields);
  void forget_tables();

 private:
  const LakeOptions& options_;
  std::unique_ptr<Catalog> catalog_;
  TemporaryStore temporary_;
  std::unique_ptr<Store> store_;
  std::map<std::string, IndexedTable> indexed_;
  /// The file that was last read, and its path and fields.
  std::unique_ptr<ParquetReader> reader_;
  std::string reading_;
};

}  // namespace detoast::iceberg
