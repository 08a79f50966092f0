#pragma once

// From a topic's JSON for numbers and times to Postgres's text. These throw as ColumnDecoder::decode does.

#include <string>

#include "connectors/postgres/values/topic_types.h"

namespace detoast::postgres {

[[noreturn]] void refuse_misfit();
/// For JSON that one connector would mean in one way, and the next in another. `readings` is like "hex or base64".
[[noreturn]] void refuse_ambiguity(std::string_view readings, std::string_view options);

/// `text` is a JSON number, or the inside of a string.
std::string decimal_from_topic(const TopicType& column, std::string_view text, bool is_string);
std::string decimal_from_unscaled(const TopicType& column, std::string_view base64, std::int64_t scale);
/// For dates, times, timestamps and intervals.
std::string moment_from_topic(const TopicType& column, std::string_view text, bool is_string);

}  // namespace detoast::postgres
