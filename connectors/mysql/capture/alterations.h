#pragma once

#include "connectors/kit/backfill/backfiller.h"
#include "connectors/mysql/capture/definition_watch.h"
#include "connectors/mysql/capture/options.h"

namespace detoast::mysql {

/// Decides what becomes of a table's stored values and of its rows in the sink, when it changes with no row events.
class Alterations {
 public:
  /// All must outlive this.
  Alterations(DefinitionWatch& watch, Backfiller& backfiller, const CaptureOptions& options)
      : watch_(watch), backfiller_(backfiller), options_(options) {}

  /// For a statement at `lsn`. `is_gone` says that it leaves no table of that name.
  void apply(CapturedTable& table, TableEffect effect, bool is_gone, Lsn lsn, Batch& batch);
  /// Any of its rows may have changed. `why` follows its name in a warning.
  void distrust(CapturedTable& table, const std::string& why, Batch& batch, bool within_transaction);
  /// Its events withhold more than the state keeps.
  void widen(CapturedTable& table, RowImage image, Batch& batch);

 private:
  void read_again(CapturedTable& table, bool prunes, bool lacks_values);
  void report(const CapturedTable& table, const std::string& why) const;

  DefinitionWatch& watch_;
  Backfiller& backfiller_;
  const CaptureOptions& options_;
};

}  // namespace detoast::mysql
