#pragma once

#include "connectors/mysql/catalog/table_scan.h"
#include "processor/model/lookup.h"

namespace detoast::mysql {

/// Looks up rows by their keys. What an event's key and its values are made of is left to a derived class.
class RowLookup : public Lookup {
 public:
  void fetch(std::span<LookupRequest> requests, Arena& arena, std::size_t budget_bytes) override;

 protected:
  /// Its session, once a transaction has been started in it that sees these events. Null if they cannot be looked up.
  virtual Connection* open_view(std::span<const LookupRequest> requests) = 0;
  /// After an error.
  virtual void close() = 0;
  /// Called once that has fixed the table's definition.
  virtual ReadPoint read_at(Connection& sql) = 0;
  /// As the scan's; nothing if the table has another key now, or columns that the event's names may no longer mean.
  virtual std::optional<std::string> key_of(const Event& event, const TableScan& scan) = 0;
  /// Adds a column's value to the event's `looked_up`, unless the cell cannot take it.
  virtual void answer(Event& event, std::size_t cell, const ColumnSchema& column, RawValue value, Arena& arena) = 0;

 private:
  void read(Connection& sql, std::span<LookupRequest> requests, Arena& arena, std::size_t budget_bytes);

  std::size_t max_rows_ = 64;
};

}  // namespace detoast::mysql
