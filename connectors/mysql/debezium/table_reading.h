#pragma once

#include "connectors/mysql/catalog/table_definition.h"
#include "processor/model/catalog.h"

namespace detoast::mysql {

/// A table's definition, and when the server last made the table anew, as ALTER TABLE and online migrations do.
class DebeziumTableReading final : public TableReading {
 public:
  DebeziumTableReading(const std::string& its_label, TableDefinition definition, std::int64_t made_at_s,
                       std::int64_t read_at_us);

  ColumnSet changed_since(std::string_view earlier_fingerprint) const override;
  ColumnSet changed_since(std::optional<std::uint32_t> xid, const Event& event) const override;

  const TableDefinition table;

 private:
  std::int64_t made_at_s_;
};

}  // namespace detoast::mysql
