#pragma once

#include "connectors/mysql/capture/place.h"
#include "connectors/mysql/catalog/row_lookup.h"

namespace detoast::mysql {

/// For the events of a capture.
class CaptureLookup final : public RowLookup {
 public:
  /// Both must outlive this. `head` is the end of the last transaction of the batch.
  CaptureLookup(const Server& server, const Place& head) : server_(server), head_(head) {}

 private:
  Connection* open_view(std::span<const LookupRequest> requests) override;
  void close() override { sql_.reset(); }
  ReadPoint read_at(Connection& sql) override { return {head_.lsn_of(server_.log_end(sql))}; }
  std::optional<std::string> key_of(const Event& event, const TableScan& scan) override;
  void answer(Event& event, std::size_t cell, const ColumnSchema& column, RawValue value, Arena& arena) override;

  const Server& server_;
  const Place& head_;
  std::optional<Connection> sql_;
};

}  // namespace detoast::mysql
