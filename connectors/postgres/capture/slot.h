#pragma once

#include <optional>
#include <string>

#include "connectors/postgres/client/connection.h"
#include "processor/model/position.h"

namespace detoast::postgres {

struct Slot {
  /// The server has discarded the transactions that commit before this.
  Lsn confirmed{};
  /// The server has removed WAL that the slot still needed.
  bool is_lost = false;
  bool is_active = false;
  /// The WAL after `confirmed`, and all that the server keeps for the slot.
  std::uint64_t unconfirmed_bytes = 0;
  std::uint64_t retained_bytes = 0;
  /// Why it is lost, as Postgres 17 and later name it.
  std::string invalidation;
  /// Standbys keep a copy of it, or it is such a copy.
  bool is_for_failover = false;
  /// Its WAL sender holds changes back until a standby has them.
  bool awaits_standby = false;

  /// For one that is lost.
  std::string why_lost(const std::string& name) const;
};

/// Nothing if there is no such slot. Throws if there is one that is not for pgoutput in this database.
std::optional<Slot> read_slot(Connection& connection, const std::string& name);

/// Waits until nobody uses the slot, whether or not it exists, and keeps every other capture from it for as long as the
/// `replication` connection lasts. Unless it is `patient`, it waits only as long as a killed run's server process may
/// linger, and then throws.
void claim_slot(Connection& replication, const std::string& name, bool patient, const StopFlag& stop);
/// Ends the server process of a claim that this run has given up, which may never learn of that by itself.
void end_own_claim(Connection& connection, const std::string& name, std::int64_t process);
/// True if this connection is to the database in which that server process has claimed the slot.
bool sees_claim(Connection& connection, const std::string& name, std::int64_t process);

/// A slot that has just been made.
struct NewSlot {
  Lsn start{};
  /// A snapshot that sees exactly the transactions before `start`. It lasts until the connection's next command.
  std::string snapshot;
};

/// Throws what create_slot() would if the server has no free slot.
void check_room_for_slot(Connection& connection, const std::string& name);
/// A temporary slot goes with its connection.
enum class SlotKind : std::uint8_t { plain, failover, temporary };
NewSlot create_slot(Connection& replication, const std::string& name, SlotKind kind);
/// From Postgres 17 on, on a primary.
bool can_fail_over(const Connection& connection);
void make_failover_slot(Connection& replication, const std::string& name);

}  // namespace detoast::postgres
