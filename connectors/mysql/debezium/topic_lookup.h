#pragma once

#include <memory>

#include "connectors/mysql/catalog/row_lookup.h"
#include "formats/debezium/config/shown_part.h"
#include "formats/debezium/value_modes.h"
#include "formats/json/json_index.h"

namespace detoast::mysql {

/// For the events of a Debezium topic. The connector may read a replica, so what it finds is dated by time alone.
class TopicLookup final : public RowLookup {
 public:
  /// The connector may be null. Both must outlive this.
  TopicLookup(const Address& address, const DebeziumConfig* connector, const StopFlag& stop);

 private:
  Connection* open_view(std::span<const LookupRequest> requests) override;
  void close() override { sql_.reset(); }
  ReadPoint read_at(Connection& sql) override { return {.commit_time_us = Server::now_us(sql)}; }
  std::optional<std::string> key_of(const Event& event, const TableScan& scan) override;
  void answer(Event& event, std::size_t cell, const ColumnSchema& column, RawValue value, Arena& arena) override;
  ShownPart shown_part(const Event& event, const Cell& cell, const ColumnType& type) const;

  const Address& address_;
  const DebeziumConfig* connector_;
  const StopFlag& stop_;
  ValueModes modes_;
  std::optional<Connection> sql_;
  std::optional<Server> server_;
  JsonIndex index_;
};

}  // namespace detoast::mysql
