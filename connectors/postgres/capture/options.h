#pragma once

#include <string>
#include <vector>

#include "connectors/kit/capture_plan.h"
#include "connectors/kit/options/arguments.h"
#include "connectors/kit/options/table_choice.h"
#include "connectors/kit/parking.h"
#include "connectors/kit/record_creation.h"
#include "connectors/kit/sink_keys.h"
#include "connectors/postgres/client/membership.h"
#include "formats/debezium/settings/capture_settings.h"

namespace detoast::postgres {

struct CaptureOptions {
  enum class FailoverSlot : std::uint8_t { if_new, convert, never };

  /// What the arguments say by themselves. The settings must outlive the options.
  static CaptureOptions from(const Arguments& arguments, const CaptureSettings& settings);

  bool follows_connector() const { return settings->events.follows_connector; }
  bool is_parked(const std::string& table_label) const { return parking != nullptr && parking->has(table_label); }
  bool sends_snapshot() const { return settings->snapshot.mode == SnapshotSettings::Mode::initial; }
  /// Throws ErrorKind::transient if that is to another server than the one on which the slot was claimed.
  Connection connect(Connection::Mode mode, const StopFlag& stop) const;
  /// For questions that outlast a claim: to any primary, or to a standby if the slot is on one.
  Connection connect_for_questions(const StopFlag& stop) const;
  std::shared_ptr<SourceDefinitions> open_definitions(const StopFlag& stop) const;
  /// True if a backfill can read the table. A table sink finds the rows of the others by all their values.
  bool can_scan(const CatalogTable& table) const;
  /// False for a column that is left out and in no key, which a snapshot or a backfill does not ask for.
  bool reads_column(const CatalogTable& table, const std::string& column) const;

  const CaptureSettings* settings = nullptr;
  /// A libpq connection string or URI.
  std::string dsn;
  TableChoice choice;
  std::string slot = "detoast";
  std::string publication = "detoast";
  FailoverSlot failover_slot = FailoverSlot::if_new;
  /// Of the server on which the slot was claimed; empty before that.
  std::string server_start;
  bool reads_standby = false;
  /// False if neither snapshots nor lookups need the right to select from the tables.
  bool reads_tables = true;
  /// Where changes have been lost, forget the stored values and go on.
  bool accept_gap = false;
  /// End once all that was committed at the start has been read.
  bool exit_at_end = false;
  /// Wait for the slot, and go on from the sink's position if the state is not up to date.
  bool is_standby = false;
  /// It stands by, and the sink has no position. So a slot that has moved on is taken for another instance's work.
  bool follows_slot = false;
  /// This process has read the slot before.
  bool has_run = false;
  /// The sink applies changes to rows. So a row that is read must not be followed by older changes, and rows that
  /// change with no event are read again.
  bool keeps_copy = false;
  /// That sink gives its tables the new names of the source's.
  bool follows_renames = false;
  ReadSinkKeys read_sink_keys;
  /// Null if no table is to be parked.
  Parking* parking = nullptr;
  /// Reads the configuration again. Returns nothing if that is not to be followed.
  std::function<std::optional<TableChoice>()> read_choice;
  /// How much of a table a backfill reads at once. Two such chunks of each reader can be in memory.
  std::size_t chunk_bytes = std::size_t{4} << 20U;
  /// How many tables a snapshot or a backfill reads at once, each on a connection of its own.
  std::size_t readers = 1;
  /// For the slot and the publication.
  RecordCreation record_creation = [](const std::string&) {};
  std::function<bool(const std::string&)> has_made = [](const std::string&) { return false; };
  /// Called by each claim() with the plan, before the sink is recovered.
  std::function<void(const CapturePlan&)> on_claim = [](const CapturePlan&) {};
};

}  // namespace detoast::postgres
