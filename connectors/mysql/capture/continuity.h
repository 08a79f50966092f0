#pragma once

#include "connectors/mysql/binlog/transactions.h"
#include "connectors/mysql/capture/options.h"
#include "connectors/mysql/capture/place.h"
#include "connectors/mysql/catalog/server.h"

namespace detoast::mysql {

/// Where a start goes on, and what that means for what the state has.
struct Continuity {
  Place place;
  Position position;
  /// How far the sink has the items already.
  Checkpoint delivered;
  /// The state is not of that place, so nothing in it counts.
  bool takes_over = false;
  /// Changes before that place are lost.
  bool has_gap = false;
  /// The server is another, or has restarted, so it may lack what lookups have read beyond this.
  std::optional<Lsn> reads_are_sure_until;
  /// Set if the places of the log have other numbers from now on.
  bool is_renumbered = false;
  /// The log from that place on.
  std::unique_ptr<Transactions> log;
};

struct ContinuityParts {
  Connection& sql;
  const Server& server;
  const CaptureOptions& options;
  /// Where the log ended before the tables' definitions were read.
  const Coordinates& first_end;
  Transactions::Filter wants;
};

/// Throws gap_error() if the source's log does not go on from there, unless the options accept that. `known_gap` is the
/// cause of one that was found while reading; empty for none.
Continuity find_continuity(const ContinuityParts& parts, const Resume& resume, const std::string& known_gap);

/// `remedy` is what would lose nothing; it may be empty.
Error gap_error(const std::string& cause, const std::string& remedy = {});

}  // namespace detoast::mysql
