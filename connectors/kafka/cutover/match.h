#pragma once

// Finds the place in relay's output that matches a consumer's place in its input. It does no I/O.
//
// Relay keeps the order, so the output's records are twins of some of the input's, in turn. Where traces repeat, they
// can be paired in several ways. Pairing each output record with the latest input record that it can be the twin of
// gives the place: what is consumed even then is consumed for sure. Pairing each with the earliest gives the repeats.

#include <cstddef>
#include <span>
#include <unordered_map>

#include "connectors/kafka/cutover/trace.h"

namespace detoast::kafka {

/// The committed records between two offsets of a partition, in order.
struct Stretch {
  std::span<const Trace> records;
  /// The partition has no record before them.
  bool is_from_start = false;
  bool is_compacted = false;
};

struct MatchQuestion {
  /// It starts at or before `consumed_until`, or else at `input_start`. No record of `output` has its twin after it.
  Stretch input;
  Stretch output;
  /// The consumer's offset on the input.
  std::int64_t consumed_until = 0;
  /// Retention has deleted the input before this offset.
  std::int64_t input_start = 0;
  /// The offset after `input`.
  std::int64_t input_end = 0;
  /// The twins of the records from this offset on may lie after `output`, since relay is running.
  std::int64_t relayed_until = 0;
};

struct Match {
  /// The index in `output` of the first record that the consumer is to read; its size if there is none.
  std::size_t first_kept = 0;
  /// So many records from there on may be twins of consumed ones.
  std::size_t possible_repeats = 0;
  /// Unconsumed input records that have no twin, and that compaction does not account for.
  std::size_t without_twin = 0;
  /// The twin of a consumed record was found, so the output goes back far enough.
  bool follows_consumed_twin = false;
  /// If it is above `consumed_until`, `first_kept` is of no use: the input up to here has twins that lie before
  /// `output`, or are gone.
  std::int64_t uncovered_until = 0;
  /// Stretches that start earlier may rule repeats out.
  bool may_narrow = false;
};

Match match(const MatchQuestion& question);

/// Unconsumed records among `input` that no other record of their partition resembles: their offsets, by identity.
std::unordered_map<std::uint64_t, std::int64_t> landmarks(std::span<const Trace> input, std::int64_t consumed_until,
                                                          bool with_timestamps);

}  // namespace detoast::kafka
