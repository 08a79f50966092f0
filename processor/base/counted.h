#pragma once

#include <string>
#include <string_view>

namespace detoast {

/// For messages: "1 table", "2 tables".
template <class Number>
std::string counted(Number count, std::string_view noun) {
  return std::to_string(count).append(" ").append(noun).append(count == 1 ? "" : "s");
}

}  // namespace detoast
