#pragma once

#include "connectors/kafka/client/properties.h"
#include "connectors/kit/sink_type.h"

namespace detoast::kafka {

/// Those of a kafka:// sink. Throws ErrorKind::usage for what capture refuses.
Properties sink_properties(const Arguments& arguments);

std::unique_ptr<Sink> open_sink(const SinkSetup& setup);

}  // namespace detoast::kafka
