#pragma once

#include <chrono>
#include <cstdint>
#include <string_view>

namespace detoast::postgres {

/// A commit is streamed before other sessions can see it, above all while it waits for a synchronous standby. This is
/// how long a query that must see it is tried again.
inline constexpr std::chrono::milliseconds visibility_patience{2000};

/// True if a committed transaction is visible in a snapshot, which is in the form that pg_current_snapshot() prints.
bool is_visible(std::uint32_t xid, std::string_view snapshot);

}  // namespace detoast::postgres
