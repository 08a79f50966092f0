#pragma once

// The parts of `detoast check`. None of them changes anything.

#include "cli/arguments.h"
#include "cli/check/findings.h"
#include "connectors/postgres/capture/plan.h"

namespace detoast::cli {

/// Returns the tables that are fit to be captured; nothing if the source cannot be reached.
std::optional<postgres::CapturePlan> check_source(const Arguments& arguments, const StopFlag& stop, Findings& findings);
/// Samples a table, and adds its Exposure and what Debezium would make of it.
void check_exposure(postgres::Connection& sql, const postgres::CatalogTable& table, const std::string& marker,
                    Findings& findings);
/// For relay. The plan's tables, if there is one, are compared with the topics' keys.
void check_topics(const Arguments& arguments, const postgres::CapturePlan* plan, const StopFlag& stop,
                  Findings& findings);
void check_kafka_sink(const Arguments& arguments, const postgres::CapturePlan* plan, const StopFlag& stop,
                      Findings& findings);
void check_sink(const Arguments& arguments, const postgres::CapturePlan* plan, const StopFlag& stop,
                Findings& findings);
void check_state(const Arguments& arguments, Findings& findings);

}  // namespace detoast::cli
