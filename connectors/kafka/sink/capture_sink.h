#pragma once

#include "connectors/kafka/client/properties.h"
#include "connectors/kit/sink_type.h"

namespace detoast::kafka {

/// Those of a kafka:// sink. Throws ErrorKind::usage for what capture refuses.
Properties sink_properties(const Arguments& arguments);
/// Those of a shaped plan. Throws ErrorKind::usage if two tables would share one that no transform has chosen.
std::vector<std::string> topics_of(const CapturePlan& plan);

std::unique_ptr<Sink> open_sink(const SinkSetup& setup);

}  // namespace detoast::kafka
