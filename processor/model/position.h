#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace detoast {

/// A place in a source's log, such as Postgres's write-ahead log. Zero means unknown.
enum class Lsn : std::uint64_t {};

constexpr std::uint64_t number(Lsn lsn) { return static_cast<std::uint64_t>(lsn); }
/// In Postgres's notation, such as 0/16B3748.
std::string to_string(Lsn lsn);
Lsn parse_lsn(std::string_view text);

/// Orders the places of a log whose files end in a number, as in binlog.000012. Each may have a terabyte.
std::uint64_t log_number(std::string_view file, std::uint64_t offset);

/// How far one ordered stream of input has been handled. Each source maps its own places onto two numbers that rise
/// in its order. For Postgres they are a commit LSN and the number of changes of that transaction that are done.
struct Position {
  std::uint64_t major = 0;
  std::uint64_t minor = 0;

  auto operator<=>(const Position&) const = default;
};

/// As a sink stores a capture's, such as "0/16B3748 2".
std::string to_string(Position position);
Position parse_position(std::string_view text);

/// How far a source has been handled; absent before its first item with a position.
using Checkpoint = std::optional<Position>;

}  // namespace detoast
