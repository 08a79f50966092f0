#pragma once

// Kafka's part of `detoast check`.

#include "connectors/kit/source_type.h"

namespace detoast::kafka {

/// For relay. The source's tables, if it is given, are compared with the topics' keys.
void check_topics(const Arguments& arguments, const DecoderOptions& options, const CheckedSource* source,
                  const StopFlag& stop, Findings& findings);
void check_sink(const Arguments& arguments, const CapturePlan* plan, const StopFlag& stop, Findings& findings);

}  // namespace detoast::kafka
