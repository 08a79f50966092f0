#pragma once

#include "cli/check/findings.h"
#include "connectors/kafka/cluster.h"
#include "connectors/kafka/relay/record_decoder.h"
#include "connectors/postgres/capture/plan.h"

namespace detoast::cli {

/// Reads the last records of a topic's partitions, and reports the limits of Debezium's input that they show.
void check_sample(const kafka::Access& access, kafka::Cluster& cluster, const std::vector<kafka::Partition>& partitions,
                  kafka::RecordDecoder& decoder, const postgres::CapturePlan* plan, const DebeziumConfig* connector,
                  Findings& findings);

}  // namespace detoast::cli
