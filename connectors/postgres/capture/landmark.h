#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>

#include "connectors/postgres/capture/options.h"
#include "connectors/postgres/capture/pgoutput.h"
#include "processor/model/batch.h"

namespace detoast::postgres {

/// What the stream held right before a position. A source that is restored from a copy of its disk keeps its system id,
/// its timeline and its slot, and writes other transactions at the same LSNs. Only what it sends there tells it apart.
///
/// It says where it ends, so it stays true if the position is moved without it.
struct Landmark {
  static constexpr std::string_view note_name = "landmark";

  /// It knows nothing of what came before the position.
  static Landmark blank(Position position) {
    return {.from = Lsn{position.major}, .until = Lsn{position.major}, .quiet_from = Lsn{position.major}};
  }
  static std::optional<Landmark> of(const Progress& progress);
  static Landmark parse(std::string_view bytes);
  std::string serialize() const;

  bool has_transaction() const { return xid != 0; }
  bool ends_at(Position position) const;
  bool operator==(const Landmark&) const = default;

  /// No transaction was sent that commits at or after `from` and before `until`, except the one below at `from`.
  Lsn from{};
  Lsn until{};
  std::uint32_t xid = 0;
  std::int64_t commit_time_us = 0;
  /// The stream had logical messages, and so the transactions that have nothing else.
  bool has_messages = false;
  /// No transaction with a change of a captured table commits at or after this and before `until`.
  Lsn quiet_from{};
};

/// Gives the landmark of each position that the stream has passed.
class LandmarkTrail {
 public:
  explicit LandmarkTrail(const Landmark& start) : marks_{start} {}

  /// For every transaction that is sent, whatever its tables.
  void add(const pgoutput::Begin& transaction);
  /// That transaction has a change of a captured table.
  void see_change() { marks_.back().quiet_from = Lsn{number(marks_.back().from) + 1}; }
  /// Forgets what is before the position, so that must not go back.
  Landmark at(Position position);

 private:
  std::deque<Landmark> marks_;
};

/// Has the slot, whose confirmed position is given, send the landmark's stretch again. Returns false if it differs. A
/// copy's slot is never past the point where the copy was made, so what the slot has discarded needs no proof.
///
/// It takes a replication connection of its own, and leaves the slot as it was. The caller must have claimed that.
bool is_in_log(const Landmark& landmark, Lsn confirmed, Connection& sql, const CaptureOptions& options,
               const StopFlag& stop);

}  // namespace detoast::postgres
