#pragma once

#include "connectors/iceberg/sink/lake_options.h"
#include "connectors/iceberg/table/snapshots.h"

namespace detoast::iceberg {

/// Changes of one table's columns, which are committed together. Each throws Refusal if Iceberg does not allow it.
class SchemaEdit {
 public:
  SchemaEdit(Table table, const FileLimits& limits)
      : table_(std::move(table)),
        limits_(limits),
        schema_(table_.metadata.schema),
        last_id_(table_.metadata.last_column_id) {}

  void add(Field field);
  void rename(const std::string& from, const std::string& to) { field_named(from)["name"] = to; }
  void drop(const std::string& name);
  void allow_null(const std::string& name);
  /// Unless Iceberg can promote the type, the column gets a new id, and all rows are written anew.
  void change_type(const std::string& name, const Type& type);

  /// Returns false if the table is no longer as it was.
  bool commit(Catalog& catalog);

 private:
  Json& field_named(const std::string& name);
  void refuse_if_partitioned_by(int id) const;
  void refuse_if_in_key(int id) const;
  void rewrite(const Field& from, const Field& to);

  Table table_;
  FileLimits limits_;
  Json schema_;
  int last_id_;
  Properties properties_;
  std::optional<SnapshotChange> rewritten_;
};

}  // namespace detoast::iceberg
