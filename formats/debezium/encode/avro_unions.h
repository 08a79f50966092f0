#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "formats/avro/binary.h"

namespace detoast {

// The branches of the envelope's own unions, in which null comes first.
inline constexpr char absent_branch = 0;
inline constexpr char present_branch = 2;

inline void put_optional(std::string& out, std::optional<std::int64_t> number) {
  out += number ? present_branch : absent_branch;
  if (number) avro::put_long(out, *number);
}

}  // namespace detoast
