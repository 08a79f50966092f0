#include "connectors/postgres/capture/slot.h"

#include <fmt/core.h>

namespace detoast::postgres {

std::optional<Slot> read_slot(Connection& connection, const std::string& name) {
  const Result row = connection.query(R"(
      SELECT plugin = 'pgoutput' AND database = current_database(), confirmed_flush_lsn,
             wal_status = 'lost' OR to_jsonb(s) ->> 'invalidation_reason' IS NOT NULL, active_pid
        FROM pg_replication_slots s WHERE slot_name = $1)",
                                      {name});
  if (row.rows() == 0) return std::nullopt;
  if (!row.flag(0, 0)) {
    throw Error(
        ErrorKind::usage,
        fmt::format("the slot {} exists, but is not for pgoutput in the database {}", name, connection.database()),
        "Name another with --slot");
  }
  return Slot{row.is_null(0, 1) ? Lsn{} : parse_lsn(row.text(0, 1)), row.flag(0, 2), row.integer(0, 3)};
}

std::optional<Slot> read_free_slot(Connection& connection, const std::string& name, const StopFlag& stop) {
  constexpr std::chrono::milliseconds pause{50};
  constexpr int tries = 80;
  for (int i = 0;; ++i) {
    const std::optional<Slot> slot = read_slot(connection, name);
    if (!slot || slot->holder == 0) return slot;
    if (i == tries) {
      throw Error(ErrorKind::transient,
                  fmt::format("the slot {} is in use by the server process {}", name, slot->holder),
                  "Stop the program that reads it, or name another with --slot");
    }
    stop.sleep(pause);
  }
}

NewSlot create_slot(Connection& replication, const std::string& name, bool temporary) {
  try {
    const Result row = replication.query(fmt::format("CREATE_REPLICATION_SLOT {} {} LOGICAL pgoutput EXPORT_SNAPSHOT",
                                                     quote_name(name), temporary ? "TEMPORARY" : ""));
    return {parse_lsn(row.text(0, 1)), row.string(0, 2)};
  } catch (const ServerError& error) {
    if (!error.is("53400")) throw;
    throw Error(ErrorKind::failed, fmt::format("the source has no free replication slot for {}", name),
                "Raise max_replication_slots, or drop an unused one with pg_drop_replication_slot()");
  }
}

}  // namespace detoast::postgres
