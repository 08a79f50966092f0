#pragma once

#include <optional>
#include <string>

#include "connectors/postgres/connection.h"
#include "processor/position.h"

namespace detoast::postgres {

struct Slot {
  /// The server has discarded the transactions that commit before this.
  Lsn confirmed{};
  /// The server has removed WAL that the slot still needed.
  bool is_lost = false;
  /// The server process that holds it, or zero.
  std::int64_t holder = 0;
};

/// Nothing if there is no such slot. Throws if there is one that is not for pgoutput in this database.
std::optional<Slot> read_slot(Connection& connection, const std::string& name);

/// As read_slot(), but waits a moment for a holder to go, since that of a killed run lingers. Throws if it stays.
std::optional<Slot> read_free_slot(Connection& connection, const std::string& name, const StopFlag& stop);

/// A slot that has just been made.
struct NewSlot {
  Lsn start{};
  /// A snapshot that sees exactly the transactions before `start`. It lasts until the connection's next command.
  std::string snapshot;
};

/// A temporary slot goes with its connection.
NewSlot create_slot(Connection& replication, const std::string& name, bool temporary);

}  // namespace detoast::postgres
