#pragma once

#include <map>

#include "connectors/sqlite/sink_catalog.h"

namespace detoast::sqlite {

/// Runs each write at once, so it has only one form.
class SqliteTable final : public SinkTable {
 public:
  /// It leaves the first refusal in `refusal`, and writes nothing for as long as that is set.
  SqliteTable(std::shared_ptr<const TableDescription> table, RowLayout rows, Database& database,
              std::optional<Refusal>& refusal);

  std::string_view stored_form(std::size_t column, std::string_view bytes, Arena& arena) const override;
  void transmit(const RowWrite& write, WriteForm form) override;
  void evict(const RowWrite& write, const UniqueIndex& index) override;
  bool is_worn() const override;

  KeyPage read_keys(const std::vector<std::string>& place, std::size_t max_keys) override;
  void read_rows(std::span<const SqlValue> keys, const RowVisitor& visit) override;

 private:
  std::string name_of(std::size_t column) const;
  std::string insert_sql() const;
  std::string update_sql(ColumnChoice columns) const;
  template <class Make>
  Statement& statement(std::string_view name, const Make& make_sql);
  void run(const RowWrite& write);

  Database& database_;
  std::optional<Refusal>& refusal_;
  const std::string table_sql_;
  std::vector<Affinity> affinities_;
  /// Finds a write's row.
  std::string match_sql_;
  std::map<std::string, Statement, std::less<>> statements_;
};

}  // namespace detoast::sqlite
