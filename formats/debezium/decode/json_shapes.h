#pragma once

// The shapes of a Debezium record's JSON value, and the facts that each holds.

#include "formats/debezium/decode/change_facts.h"
#include "formats/json/json_index.h"
#include "processor/base/arena.h"

namespace detoast {

/// Splits JsonConverter's {"schema":…,"payload":…}. A row with two such columns differs by its `schema`.
struct Unwrapped {
  explicit Unwrapped(JsonValue value);

  JsonValue schema;
  JsonValue payload;
};

/// These take a value without a schema around it.
bool is_bare_envelope(JsonValue value);
bool is_cloud_event(JsonValue value);

/// True for a change event's envelope, with or without a schema around it, and for a CloudEvent.
bool is_envelope(JsonValue value);

ChangeFacts envelope_facts(JsonValue envelope, Arena& arena);
ChangeFacts flattened_facts(JsonValue row, Arena& arena);
/// They lack `op` and the table if the converter leaves out its extension attributes.
ChangeFacts cloud_event_facts(JsonValue event, Arena& arena);

/// A string's text, or any other value as it is written.
std::string_view plain_text(JsonValue value, Arena& arena);

}  // namespace detoast
