#pragma once

// --outbox and --poll.

#include <vector>

#include "connectors/kit/options/arguments.h"
#include "formats/debezium/settings/capture_settings.h"

namespace detoast {

std::vector<Option> outbox_options();

/// Adds Debezium's router, for --outbox debezium. It comes before the transforms of the other options.
void overlay_outbox(const Arguments& arguments, ConnectorSettings& settings);
/// Sets what the options say beyond that. Throws ErrorKind::usage for one that does not go with the others.
/// `event_options` are those that only Debezium's records have.
void choose_outbox(const Arguments& arguments, const std::vector<Option>& event_options, CaptureSettings& settings);
/// The table that Eventuate has for --outbox; empty if there is none.
std::string default_outbox_table(const Arguments& arguments);

}  // namespace detoast
