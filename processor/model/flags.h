#pragma once

#include <array>
#include <string>
#include <string_view>

#include "processor/model/column_rules.h"
#include "processor/model/event.h"

namespace detoast {

/// A record header that lists the columns whose values are not exact.
struct Flag {
  std::string_view header;
  Fill fill;
};

inline constexpr Flag looked_up_flag{"detoast.looked-up", Fill::looked_up};
inline constexpr Flag unresolved_flag{"detoast.unresolved", Fill::unresolved};
inline constexpr std::array<Flag, 2> all_flags{looked_up_flag, unresolved_flag};

/// On a dead letter: why it was set aside.
inline constexpr std::string_view reason_header = "detoast.reason";

/// Lists the columns that hold a reference in place of a value that was offloaded.
inline constexpr std::string_view offloaded_header = "detoast.offloaded";

/// Lists the arrays and maps that are NULL, in a format that writes those as it does empty ones.
inline constexpr std::string_view null_header = "detoast.null";

inline bool is_flag_header(std::string_view name) {
  return name == looked_up_flag.header || name == unresolved_flag.header;
}

/// The header's value for this event; empty if it needs no such header. A flag that came in with a value stays on it.
inline std::string flagged_columns(const Event& event, const Flag& flag) {
  std::string list;
  for (const Cell& cell : event.cells) {
    if (cell.fill == flag.fill || (cell.inexact && flag.fill == Fill::looked_up)) append_listed_name(list, cell.name);
  }
  return list;
}

}  // namespace detoast
