#include "connectors/kit/connector.h"

#include "connectors/kit/tables/table_sink_type.h"
#include "connectors/postgres/check/source_checks.h"
#include "connectors/postgres/poll/postgres_outbox.h"
#include "connectors/postgres/sink/postgres_sink.h"
#include "connectors/postgres/source_parts.h"
#include "connectors/postgres/teardown.h"
#include "connectors/postgres/values/postgres_mapping.h"
#include "connectors/postgres/verify/postgres_rows.h"

namespace detoast {

Connector postgres_connector() {
  return {
      .source = SourceType{.options = {{"slot", "NAME", "the replication slot, created if missing", "detoast"},
                                       {"publication", "NAME", "the publication, created if missing", "detoast"},
                                       {"failover-slot", "new|convert|never",
                                        "from Postgres 17 on, have standbys keep a copy of the slot: of a new one, "
                                        "of an existing one too, or of none",
                                        "new"}},
                           .debezium_mapping = &postgres::debezium_mapping(),
                           .polled_mapping = &postgres::debezium_mapping(),
                           .prepare_capture = postgres::prepare_capture,
                           .open_database = postgres::open_database,
                           .check = postgres::check_source,
                           .open_rows = postgres::open_rows,
                           .open_outbox = postgres::open_outbox},
      .sink = table_sink_type({.name = "postgres",
                               .title = "Postgres",
                               .schemes = {"postgresql", "postgres"},
                               .address_form = "postgresql://..."},
                              postgres::table_dialect()),
      .pipeline = PipelineType{
          .prefix = postgres::capture_pipeline,
          .is_capture = true,
          .position_text = [](const Progress& progress) { return to_string(Lsn{progress.checkpoint.value().major}); },
          .find_removals = postgres::find_source_removals,
          .probe = postgres::probe_slot}};
}

}  // namespace detoast
