#pragma once

#include "connectors/mysql/binlog/coordinates.h"
#include "connectors/mysql/binlog/transactions.h"
#include "processor/model/batch.h"

namespace detoast::mysql {

/// Where in the binlog a position is. A position itself only counts: its first number the transactions that the
/// pipeline has passed, and its second the events and rows of the next. So it goes on rising after a failover, where
/// the files are others. The state and the sink keep this note with theirs; docs/state-format.md has its bytes.
struct Place {
  static constexpr std::string_view note_name = "binlog";

  /// The last transaction that was passed. A server that has other changes under the same names is told by it.
  struct Landmark {
    Coordinates before;
    /// As Transaction's.
    std::string name;
    std::int64_t time_us = 0;
  };
  /// By the table's id.
  using RowCounts = std::map<std::string, std::uint64_t, std::less<>>;

  static Place parse(std::string_view bytes);
  /// Nothing if there is no position.
  static std::optional<Place> of(const Progress& progress);
  std::string serialize() const;

  /// Moves it past the next transaction. Only one that may be stored as the last need be a landmark.
  void pass(const Transaction& transaction, bool is_landmark);
  /// A place of this server's log as a number that rises across servers too.
  Lsn lsn_of(std::string_view file, std::uint64_t offset) const { return Lsn{log_number(file, offset) + lsn_shift}; }
  Lsn lsn_of(const Coordinates& place) const { return lsn_of(place.file, place.offset); }

  /// As Server's.
  std::string server;
  std::int64_t server_started_at_s = 0;
  /// Positions count the same transactions only under the same one.
  std::string epoch;
  std::uint64_t lsn_shift = 0;
  /// The end of the whole transactions, and their number. Those beyond the position had nothing to send.
  Coordinates at;
  std::uint64_t transactions = 0;
  std::optional<Landmark> last;
  /// The rows that have gone out of transactions that are not whole yet, by their names. Another server may split them
  /// into other events, and send another transaction first.
  std::map<std::string, RowCounts> begun;
  /// Where each XA transaction that is neither committed nor rolled back was prepared, by its XID.
  std::map<std::string, Coordinates> prepared;
};

}  // namespace detoast::mysql
