#pragma once

// The parts of `detoast check`. None of them changes anything.

#include "cli/arguments.h"
#include "cli/check/findings.h"
#include "connectors/postgres/capture/plan.h"
#include "processor/debezium/table_rules.h"

namespace detoast::cli {

/// Relay only reads the source, so it runs without what capture needs there.
inline bool is_for_relay(const Arguments& arguments) {
  return arguments.has("brokers") || arguments.has("topic") || arguments.has("connector");
}

/// Returns the tables that are fit to be captured; nothing if the source cannot be reached.
std::optional<postgres::CapturePlan> check_source(const Arguments& arguments, const DecoderOptions& options,
                                                  const StopFlag& stop, Findings& findings);
/// Samples a table, and adds its Exposure and what Debezium would make of it.
void check_exposure(postgres::Connection& sql, const postgres::CatalogTable& table, const DecoderOptions& options,
                    Findings& findings);
/// Null without --connector, and for one that relay would refuse.
std::shared_ptr<const DebeziumConfig> check_connector(const Arguments& arguments, Findings& findings);
/// Compares the source's tables with the connector's keys and with the options that name columns.
void check_captured_tables(const DecoderOptions& options, const postgres::CapturePlan& plan, Findings& findings);
/// Fails a key under which relay would fill nothing. `is_declared` says that it is that of --key.
void check_message_key(const std::string& subject, const postgres::CatalogTable& table, const postgres::Names& key,
                       bool is_declared, Findings& findings);
/// Adds what nothing at hand can settle about Debezium's topics.
void report_limits(const DecoderOptions& options, bool has_source, Findings& findings);

/// For relay. The plan's tables, if there is one, are compared with the topics' keys.
void check_topics(const Arguments& arguments, const DecoderOptions& options, const postgres::CapturePlan* plan,
                  const StopFlag& stop, Findings& findings);
void check_kafka_sink(const Arguments& arguments, const postgres::CapturePlan* plan, const StopFlag& stop,
                      Findings& findings);
void check_sink(const Arguments& arguments, const Markers& markers, const postgres::CapturePlan* plan,
                const StopFlag& stop, Findings& findings);
void check_state(const Arguments& arguments, Findings& findings);

}  // namespace detoast::cli
