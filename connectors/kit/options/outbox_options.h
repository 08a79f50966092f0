#pragma once

// --outbox and --poll.

#include <cstdint>
#include <vector>

#include "connectors/kit/options/arguments.h"
#include "formats/debezium/settings/capture_settings.h"

namespace detoast {

std::vector<Option> outbox_options();

enum class OutboxLayout : std::uint8_t { debezium, tram, local, none };
OutboxLayout outbox_layout(const Arguments& arguments);

/// Sets what the options say beyond Debezium's router. Throws ErrorKind::usage for one that does not go with the
/// others. `event_options` are those that only Debezium's records have.
void choose_outbox(const Arguments& arguments, const std::vector<Option>& event_options, CaptureSettings& settings);
/// The table that Eventuate has for --outbox; empty if there is none.
std::string default_outbox_table(const Arguments& arguments);

}  // namespace detoast
