#pragma once

#include "connectors/kit/tables/write_queue.h"
#include "connectors/kit/verify/table_pair.h"

namespace detoast {

/// Writes the source's rows into a sink that a pipeline writes to as well. A write commits only if the source's row is
/// still the same once the sink's is locked, so it never undoes a newer change.
class RowRepair {
 public:
  /// With `inserts` false, missing rows stay so.
  RowRepair(SourceTable& source, SinkDatabase& database, OpenTable& sink, TablePair& pair, bool inserts)
      : source_(source), sink_(sink), pair_(pair), queue_(database), inserts_(inserts) {}

  /// It leaves out the rows that have changed since they were compared, and those that the sink refuses.
  void mend(const RowStates& rows);

  /// Why the sink first refused a row; empty if it did not.
  std::string refusal;

 private:
  void mend_together(const RowStates& rows);
  void queue_writes(const RowStates& rows);
  void queue_write(const std::string& key, const RowState& state, std::span<const SqlValue> row);

  SourceTable& source_;
  OpenTable& sink_;
  TablePair& pair_;
  WriteQueue queue_;
  bool inserts_;
};

}  // namespace detoast
