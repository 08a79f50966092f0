#pragma once

#include <algorithm>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "connectors/postgres/sink/pipeline.h"
#include "connectors/postgres/sink/sink_catalog.h"

namespace detoast::postgres {

/// A statement about one row, whose values are those of a RowWrite.
struct RowStatement : Statement {
  /// For each parameter, the index of its value.
  std::vector<std::size_t> values;
  const SinkTable* table = nullptr;
  std::uint32_t table_oid = 0;
  /// The same for any number of different rows, with an array for each parameter; null if there is none.
  std::unique_ptr<RowStatement> for_many;
  /// With `for_many`, the parameters that hold the row's key.
  std::vector<std::size_t> key_parameters;
  bool takes_arrays = false;
};

/// The statements that write a table's rows, each made when it is first needed.
class RowStatements {
 public:
  /// Which of a write's two keys finds the row.
  enum class Key : std::uint8_t { old_one, new_one };

  /// The table must outlive this. With `can_gather`, statements get one for many rows where they can.
  RowStatements(const SinkTable& table, bool can_gather);

  /// ON CONFLICT can name the key.
  bool can_conflict() const { return can_conflict_; }
  /// True if the choice writes a column that no UPDATE can set.
  bool sets_identity(ColumnChoice columns) const;
  bool has_settable_columns() const {
    return std::ranges::any_of(writable_, [&](std::size_t i) { return !is_identity_[i]; });
  }
  /// Writes all but the key.
  ColumnChoice whole_row() const { return whole_row_; }

  RowStatement& insert();
  RowStatement& upsert();
  RowStatement& insert_if_missing();
  /// These find the row only if it has the new values of the identity columns that are chosen.
  RowStatement& update(const RowWrite& write, ColumnChoice columns, Key key, bool needs_row);
  RowStatement& probe(ColumnChoice columns);
  /// Replaces the row, if it has other values there.
  RowStatement& renumber(ColumnChoice columns, Key key);
  RowStatement& update_or_insert(const RowWrite& write, ColumnChoice columns);
  RowStatement& remove(const RowWrite& write);
  RowStatement& plain(std::string_view sql);
  RowStatement& evict(const UniqueIndex& index);

  std::size_t size() const { return statements_.size(); }

 private:
  template <class Make>
  RowStatement& find(const std::string& name, bool keeps_its_key, const Make& make);
  std::string nulls_of(const RowWrite& write) const;
  std::string name_of(std::size_t column) const { return quote_name(layout_.columns[column].name); }
  std::string parameter(RowStatement& statement, std::size_t value) const;
  std::string key_sql(RowStatement& statement, Key key) const;
  std::string found_row_sql(RowStatement& statement, const RowWrite& write, std::string_view keyword) const;
  std::string identities_sql(RowStatement& statement, ColumnChoice columns) const;
  std::string update_sql(RowStatement& statement, const RowWrite& write, ColumnChoice columns, Key key) const;
  std::string insert_sql(RowStatement& statement, std::string_view condition) const;
  std::string conflict_sql() const;

  const SinkTable& table_;
  const RowLayout& layout_;
  const CatalogTable& catalog_;
  const std::vector<std::size_t>& writable_;
  const std::size_t width_;
  /// For each of the layout's columns.
  std::vector<bool> is_identity_;
  std::string whole_row_;
  bool can_conflict_ = false;
  bool can_gather_;
  std::map<std::string, RowStatement, std::less<>> statements_;
};

}  // namespace detoast::postgres
