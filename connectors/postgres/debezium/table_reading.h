#pragma once

#include <optional>
#include <string>

#include "connectors/postgres/capture/table_watch.h"
#include "processor/model/catalog.h"

namespace detoast::postgres {

/// One reading of a table that Debezium captures, judged by the rules that `capture` has for its own.
class DebeziumTableReading final : public TableReading {
 public:
  /// `publication` is the connector's, and `membership` changes whenever the table may have left that for a while.
  /// Call it within the transaction that has read the table.
  DebeziumTableReading(Connection& connection, CatalogTable found, std::string publication, std::string membership);

  ColumnSet changed_since(std::string_view earlier_fingerprint) const override;
  ColumnSet changed_since(std::optional<std::uint32_t> xid, const Event& event) const override;

  const CatalogTable table;

 private:
  std::string publication_;
  std::string membership_;
  Fingerprint print_;
  /// The transactions that made the table, and that last renamed it, rewrote it, dropped a column of it and changed any
  /// enum; zero if none has.
  std::uint32_t made_ = 0, renamed_ = 0, rewritten_ = 0, dropped_ = 0, enum_changed_ = 0;
  /// The first transaction that had not begun.
  std::uint32_t next_xid_ = 0;
};

}  // namespace detoast::postgres
