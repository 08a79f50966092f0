#pragma once

#include <cstdint>

namespace detoast::kafka {

/// What an input record and its twin, the record that relay makes of it, have in common. Twins always agree in all but
/// the offset and the timestamp. Records that are no twins may agree too.
struct Trace {
  std::int64_t offset = 0;
  /// Twins share it, unless the input's is zero or the output's `is_appended`.
  std::int64_t timestamp_ms = 0;
  std::uint64_t key_hash = 0;
  /// Of the key, the headers, and those parts of the value that no filling changes.
  std::uint64_t hash = 0;
  /// The value has an LSN and the time when it was sent, which not even a redelivery repeats.
  bool is_stamped = false;
  /// The timestamp is the broker's: its topic has LogAppendTime.
  bool is_appended = false;

  std::uint64_t identity(bool with_timestamp) const {
    constexpr std::uint64_t odd_multiplier = 0x9E3779B97F4A7C15;
    return with_timestamp ? hash + static_cast<std::uint64_t>(timestamp_ms) * odd_multiplier : hash;
  }
};

}  // namespace detoast::kafka
