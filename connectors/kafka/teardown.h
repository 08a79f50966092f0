#pragma once

#include "connectors/kit/teardown.h"

namespace detoast::kafka {

// Both throw ErrorKind::usage if the ledger's topics are those of another cluster.

/// The offsets come first, and are refused while the group reads their topic.
void find_relay_removals(const std::string& group, Teardown& teardown);
void find_sink_removals(const std::string& pipeline, Teardown& teardown);

}  // namespace detoast::kafka
