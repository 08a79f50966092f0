#include "processor/model/record.h"

#include <algorithm>

namespace detoast {

void check_destination(std::string_view name) {
  constexpr std::size_t max_bytes = 255;
  if (name.empty()) throw unroutable("the row names no destination");
  if (name.size() > max_bytes || std::ranges::any_of(name, [](unsigned char c) { return c < ' ' || c == 0x7F; }))
    throw unroutable("the row's destination is longer than 255 bytes, or has a control character");
}

}  // namespace detoast
