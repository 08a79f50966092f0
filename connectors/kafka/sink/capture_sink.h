#pragma once

#include "connectors/kafka/client/properties.h"
#include "connectors/kit/sink_type.h"

namespace detoast::kafka {

/// Those of a kafka:// sink. Throws ErrorKind::usage for what capture refuses.
Properties sink_properties(const Arguments& arguments);
/// One for each table. Throws ErrorKind::usage if two would share one.
std::vector<std::string> topics_of(const CapturePlan& plan, const std::string& prefix);

std::unique_ptr<Sink> open_sink(const SinkSetup& setup);

}  // namespace detoast::kafka
