#pragma once

#include "connectors/iceberg/sink/lake_writer.h"
#include "connectors/kit/tables/sink_table.h"

namespace detoast::iceberg {

struct IcebergDescription : TableDescription {
  explicit IcebergDescription(const Table& table);
  static const IcebergDescription& of(const TableDescription& table) {
    return static_cast<const IcebergDescription&>(table);
  }

  TableMetadata metadata;
};

/// Turns writes into staged changes, each with a whole row.
class IcebergTable final : public SinkTable {
 public:
  /// `writer` is null for a table that is only read. A write that is refused sets `refusal`.
  IcebergTable(std::shared_ptr<const TableDescription> table, RowLayout rows, Lake& lake, LakeWriter* writer,
               std::optional<Refusal>& refusal);

  std::string_view stored_form(std::size_t column, std::string_view bytes, Arena& arena) const override;
  void transmit(const RowWrite& write, WriteForm form) override;
  void evict(const RowWrite& /*write*/, const UniqueIndex& /*index*/) override {}
  KeyPage read_keys(const std::vector<std::string>& place, std::size_t max_keys) override;
  void read_rows(std::span<const SqlValue> keys, const RowVisitor& visit) override;

 private:
  /// Out of the values of the layout's key.
  std::string key_of(std::span<const SqlValue> parts) const;
  void stage(char kind, std::string_view key, Row row, Row more = {});
  /// Gives `row_` the values that the write lacks. Returns false if there is no row with that key.
  bool take_unknown_values(const RowWrite& write, const std::string& key);
  void write_by_key(const RowWrite& write);
  void write_without_key(const RowWrite& write);
  void append_to_history(const RowWrite& write);

  const TableMetadata& metadata_;
  Lake& lake_;
  LakeWriter* writer_;
  std::optional<Refusal>& refusal_;
  /// For each of the layout's columns, and then those of a history.
  Fields fields_, history_fields_;
  RowKey key_;
  /// For each field of `key_`, its place in the layout's key.
  std::vector<std::size_t> key_parts_;
  /// A field that every row must have, and the layout lacks.
  const Field* lacking_ = nullptr;
  StagedTable* staged_ = nullptr;

  // About the write in hand.
  std::vector<Stored> row_, parts_;
  std::string change_, known_;
  mutable std::string scratch_;
};

/// The statement that empties a table, as an IcebergTable takes it.
std::string emptying_statement(const TableDescription& table);

}  // namespace detoast::iceberg
