#pragma once

#include <set>
#include <vector>

#include "connectors/kafka/properties.h"
#include "connectors/removal.h"
#include "processor/stop_flag.h"

namespace detoast::kafka {

// `made` is the ledger. Both throw ErrorKind::usage if its topics are those of another cluster.

/// The offsets come first, and are refused while the group reads their topic.
std::vector<Removal> relay_removals(const Properties& properties, const std::string& group,
                                    const std::set<std::string>& made, const StopFlag& stop);
std::vector<Removal> capture_removals(const Properties& properties, const std::string& pipeline,
                                      const std::set<std::string>& made, const StopFlag& stop);

}  // namespace detoast::kafka
