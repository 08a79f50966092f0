#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "processor/stage/state/keys.h"
#include "processor/stage/state/staged_state.h"

namespace detoast {

/// How long hand-offs, and the positions of deleted rows, are kept for events that come again.
inline constexpr std::int64_t retention_s = std::int64_t{7} * 24 * 3600;

/// Has the sweeper erase the record under `key` once it is `retention_s` old, unless its `deleted_at_s` has changed.
inline void schedule_expiry(StagedState& state, std::string_view key, std::int64_t deleted_at_s) {
  const KeyParts parts(key);
  std::string entry = make_key(KeyKind::expiry, parts.scope);
  put_u64(entry, static_cast<std::uint64_t>(deleted_at_s));
  state.put(KeySpace::records, entry.append(parts.local), {});
}

}  // namespace detoast
