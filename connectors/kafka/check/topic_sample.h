#pragma once

#include "connectors/kafka/client/cluster.h"
#include "connectors/kafka/relay/record_decoder.h"
#include "connectors/kit/source_type.h"

namespace detoast::kafka {

/// Reads the last records of a topic's partitions, and reports the limits of Debezium's input that they show.
void check_sample(const Access& access, Cluster& cluster, const std::vector<Partition>& partitions,
                  RecordDecoder& decoder, const CheckedSource* source, const DebeziumConfig* connector,
                  Findings& findings);

}  // namespace detoast::kafka
