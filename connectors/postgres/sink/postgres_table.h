#pragma once

#include "connectors/postgres/sink/write_groups.h"

namespace detoast::postgres {

/// Passes each value on as its text, which Postgres reads by the type of the sink's column.
class PostgresTable final : public SinkTable {
 public:
  PostgresTable(std::shared_ptr<const TableDescription> table, RowLayout rows, Connection& connection,
                WriteGroups& groups, WriteEffects effects)
      : SinkTable(std::move(table), std::move(rows)),
        connection_(connection),
        groups_(groups),
        is_referenced_(effects.is_referenced),
        statements_(*this, effects.ignores_order) {}

  std::string_view stored_form(std::size_t column, std::string_view bytes, Arena& arena) const override;
  void transmit(const RowWrite& write, WriteForm form) override;
  void evict(const RowWrite& write, const UniqueIndex& index) override;
  std::string find_refused_column(const RowWrite& write) override;
  bool is_worn() const override;

  KeyPage read_keys(const std::vector<std::string>& place, std::size_t max_keys) override;
  void read_rows(std::span<const SqlValue> keys, const RowVisitor& visit) override;
  void to_read_forms(std::size_t column, std::span<SqlValue> values, Arena& arena) override;

 private:
  using Key = RowStatements::Key;

  std::string from_sql() const { return PostgresDescription::of(*description).catalog.from_sql(); }
  void send(RowStatement& statement, const RowWrite& write);
  void upsert(const RowWrite& write);
  void update_by_key(const RowWrite& write, WriteForm form);
  void update_by_row(const RowWrite& write, WriteForm form);

  Connection& connection_;
  WriteGroups& groups_;
  bool is_referenced_;
  RowStatements statements_;
  std::vector<const char*> parameters_;
};

}  // namespace detoast::postgres
