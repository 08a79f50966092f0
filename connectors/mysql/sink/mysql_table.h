#pragma once

#include "connectors/mysql/sink/sink_catalog.h"
#include "connectors/mysql/sink/statement_batch.h"

namespace detoast::mysql {

class MysqlTable final : public SinkTable {
 public:
  /// Throws Refusal for a column of a type that is not supported.
  MysqlTable(std::shared_ptr<const TableDescription> table, RowLayout rows, Connection& connection,
             StatementBatch& batch);

  std::string_view stored_form(std::size_t column, std::string_view bytes, Arena& arena) const override;
  void transmit(const RowWrite& write, WriteForm form) override;
  void evict(const RowWrite& write, const UniqueIndex& index) override;

  KeyPage read_keys(const std::vector<std::string>& place, std::size_t max_keys) override;
  void read_rows(std::span<const SqlValue> keys, const RowVisitor& visit) override;
  void to_read_forms(std::size_t column, std::span<SqlValue> values, Arena& arena) override;

 private:
  struct Column {
    std::string sql;
    const std::vector<std::string>* labels;
    /// Equality alone finds the value, and no other.
    bool is_exact;
  };

  void append_equality(std::size_t column, const SqlValue& value);
  void append_match(const RowWrite& write);
  void append_values(const RowWrite& write);
  void add_row(const RowWrite& write, const RowList& list);
  void update(const RowWrite& write, ColumnChoice columns, bool needs_row);
  void insert_unless_updated(const RowWrite& write);
  void remove(const RowWrite& write);

  Connection& connection_;
  StatementBatch& batch_;
  const std::string table_sql_;
  std::vector<Column> columns_;
  /// Chooses all columns but the key's.
  std::string whole_row_;
  RowList inserts_, upserts_, removals_;
  /// ON DUPLICATE KEY UPDATE can meet no other row than the one with the key, and no trigger can tell it from an
  /// UPDATE.
  bool can_upsert_ = false;
  std::string sql_;
};

}  // namespace detoast::mysql
