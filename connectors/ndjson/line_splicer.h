#pragma once

#include <string>

#include "connectors/ndjson/line.h"

namespace detoast {

/// Appends the line with the event's filled values in place of its markers, and with its flags. Every other byte stays.
void append_enriched(std::string& out, const Line& line, const Event& event);

}  // namespace detoast
