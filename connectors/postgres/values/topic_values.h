#pragma once

// Lookups for events that Debezium wrote, under a connector configuration that we do not know.

#include <optional>
#include <string>

#include "connectors/postgres/client/types.h"
#include "processor/model/event.h"

namespace detoast::postgres {

/// Postgres's text for the JSON of a key column; nothing if that could be read in more than one way.
std::optional<std::string> key_text(const Type& type, std::string_view json);

/// Encodes a value as the topic does, which the withheld cell's marker shows. Returns nothing if it does not.
std::optional<Encoding> encode_like_topic(std::string& out, const Type& type, const Cell& cell, std::string_view text);

}  // namespace detoast::postgres
