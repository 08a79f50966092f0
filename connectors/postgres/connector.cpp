#include "connectors/kit/connector.h"

#include "connectors/postgres/check/sink_checks.h"
#include "connectors/postgres/check/source_checks.h"
#include "connectors/postgres/sink/postgres_sink.h"
#include "connectors/postgres/source_parts.h"
#include "connectors/postgres/teardown.h"
#include "connectors/postgres/values/postgres_mapping.h"

namespace detoast {
namespace {

std::unique_ptr<Sink> open_postgres_sink(const SinkSetup& setup) {
  return std::make_unique<postgres::PostgresSink>(postgres::SinkOptions::from(setup.arguments), setup.plan,
                                                  setup.open_dead_letter_file(), setup.stop);
}

}  // namespace

Connector postgres_connector() {
  return {.source = SourceType{.options = {{"slot", "NAME", "the replication slot, created if missing", "detoast"},
                                           {"publication", "NAME", "the publication, created if missing", "detoast"}},
                               .debezium_mapping = &postgres::debezium_mapping(),
                               .prepare_capture = postgres::prepare_capture,
                               .open_database = postgres::open_database,
                               .check = postgres::check_source},
          .sink = SinkType{.name = "postgres",
                           .title = "Postgres",
                           .schemes = {"postgresql", "postgres"},
                           .address_form = "postgresql://...",
                           .traits = {.stores_position = true, .applies_to_rows = true},
                           .options = {{"map", "SOURCE_TABLE=SINK_TABLE",
                                        "a table's name in a Postgres sink, if it differs", nullptr,
                                        Option::Count::repeated},
                                       {"create-tables", nullptr, "create the tables that a Postgres sink lacks"}},
                           .open = open_postgres_sink,
                           .check = postgres::check_sink,
                           .find_removals = postgres::find_sink_removals},
          .pipeline = PipelineType{.prefix = postgres::capture_pipeline,
                                   .is_capture = true,
                                   .position_text = [](Position position) { return to_string(Lsn{position.major}); },
                                   .find_removals = postgres::find_source_removals}};
}

}  // namespace detoast
