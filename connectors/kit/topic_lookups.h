// What the lookups for a Debezium topic share, whatever the source.
#pragma once

#include <string>

#include "formats/debezium/config/shown_part.h"
#include "processor/base/arena.h"

namespace detoast {

/// Adds a value that is Debezium's JSON to the event's `looked_up`, as far as the topic shows it and in the topic's
/// format. It adds nothing if that cannot be done.
void add_looked_up_json(Event& event, std::size_t cell, std::string json, Encoding encoding, const ShownPart& shown,
                        Arena& arena);

}  // namespace detoast
