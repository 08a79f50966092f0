#pragma once

#include <string>
#include <vector>

#include "connectors/kit/capture_plan.h"
#include "connectors/kit/record_creation.h"

namespace detoast::postgres {

struct CaptureOptions {
  /// A libpq connection string or URI.
  std::string dsn;
  /// As the user wrote them: [SCHEMA.]TABLE, with SQL's quoting, or a pattern.
  std::vector<std::string> tables;
  std::vector<std::string> excluded_tables;
  std::string slot = "detoast";
  std::string publication = "detoast";
  /// Read the rows that each table already has when it is first captured.
  bool snapshot = true;
  /// False if neither snapshots nor lookups need the right to select from the tables.
  bool reads_tables = true;
  /// Where changes have been lost, forget the stored values and go on.
  bool accept_gap = false;
  /// End once all that was committed at the start has been read.
  bool exit_at_end = false;
  /// Wait for the slot, and go on from the sink's position if the state is not up to date.
  bool is_standby = false;
  /// For a sink that applies changes to rows: a row that is read must not be followed by older changes.
  bool needs_rows_in_order = false;
  /// How much of a table a backfill reads at once. Two such chunks of each reader can be in memory.
  std::size_t chunk_bytes = std::size_t{4} << 20U;
  /// How many tables a snapshot or a backfill reads at once, each on a connection of its own.
  std::size_t readers = 1;
  /// For the slot and the publication.
  RecordCreation record_creation = [](const std::string&) {};
  /// Called by each claim() with the plan, before the sink is recovered.
  std::function<void(const CapturePlan&)> on_claim = [](const CapturePlan&) {};
};

}  // namespace detoast::postgres
