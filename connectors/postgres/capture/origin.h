#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "connectors/postgres/client/connection.h"
#include "processor/model/position.h"

namespace detoast::postgres {

/// The log that a position belongs to, and the publication that it was read through.
struct Origin {
  static constexpr std::string_view note_name = "origin";

  /// Asks a replication connection. `publication` is left for the caller.
  static Origin identify(Connection& replication);
  static Origin parse(std::string_view bytes);
  std::string serialize() const;

  /// Why a `position` that was reached in `earlier` is no place in this log; empty if it is one.
  std::string explain_break(const Origin& earlier, Lsn position, Connection& replication) const;

  /// Where this log left the timeline of `earlier`; zero if it is still on that, or never was.
  Lsn switch_point(const Origin& earlier, Connection& replication) const;

  std::string system_id;
  std::uint32_t timeline = 0;
  std::string database;
  Oid publication{};
  /// How far the log went when it was identified. Not stored.
  Lsn end{};
  /// The slot is on a standby, whose timeline can change under a running stream.
  bool is_standby = false;
};

}  // namespace detoast::postgres
