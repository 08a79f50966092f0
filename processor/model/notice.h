#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

namespace detoast {

/// What a capture sends besides the changes of rows. Its event has Op::other, and says where in the log it stands.
struct Notice {
  enum class Kind : std::uint8_t {
    heartbeat,
    begin,    ///< Of a transaction.
    end,      ///< Of a transaction.
    message,  ///< An application wrote it to the log.
  };
  /// By the table's label.
  using EventCounts = std::map<std::string, std::uint64_t, std::less<>>;

  Kind kind = Kind::heartbeat;
  /// Of a message. They live as long as the batch.
  std::string_view prefix, content;
  /// At the end of a transaction: how many events it had.
  EventCounts events;
};

}  // namespace detoast
