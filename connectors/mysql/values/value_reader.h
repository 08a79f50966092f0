#pragma once

#include <optional>

#include "processor/model/value.h"

namespace detoast::mysql {

/// Of "2026-01-31" or "2026-01-31 12:00:00.5" in UTC. Nothing for a date with a zero in it, or one that no calendar
/// has.
std::optional<std::int64_t> micros_since_1970(std::string_view text);
/// Of "-838:59:59.5".
std::int64_t micros_of_time(std::string_view text);

const ValueReader& value_reader();

}  // namespace detoast::mysql
