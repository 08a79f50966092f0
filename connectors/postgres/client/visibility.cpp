#include "connectors/postgres/client/visibility.h"

#include <charconv>

namespace detoast::postgres {

// The form is xmin:xmax:running,running, with 64-bit ids. The stream has only their low halves.
bool is_visible(std::uint32_t xid, std::string_view snapshot) {
  const char* at = snapshot.data();
  const char* const end = at + snapshot.size();
  bool before_xmax = false;
  for (int index = 0; at < end; ++index) {
    std::uint64_t id = 0;
    const char* const stop = std::from_chars(at, end, id).ptr;
    const auto distance = static_cast<std::int32_t>(xid - static_cast<std::uint32_t>(id));
    if (index == 1) before_xmax = distance < 0;
    if (index > 1 && distance == 0) return false;
    at = stop == end ? end : stop + 1;
  }
  return before_xmax;
}

}  // namespace detoast::postgres
