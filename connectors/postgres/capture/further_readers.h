#pragma once

#include <vector>

#include "connectors/postgres/capture/options.h"
#include "connectors/postgres/client/connection.h"

namespace detoast::postgres {

/// The connections for `count` readers besides the first. If the server refuses some, it warns and returns fewer, so
/// that room is left for those that the pipeline cannot do without.
std::vector<Connection> connect_further_readers(const CaptureOptions& options, std::size_t count, const StopFlag& stop);

}  // namespace detoast::postgres
