#pragma once

#include "connectors/kafka/relay/options.h"
#include "connectors/kit/connector.h"
#include "connectors/kit/options/pipeline_settings.h"

namespace detoast::kafka {

/// Runs `relay --sink`, and returns the exit code.
int relay_to_tables(const Program& program, const Arguments& arguments, PipelineSettings settings,
                    RelayOptions options);

}  // namespace detoast::kafka
