#include "connectors/kit/connector.h"

#include "connectors/iceberg/maintenance/compact_command.h"
#include "connectors/iceberg/sink/iceberg_sink.h"
#include "connectors/iceberg/sink/lake_options.h"
#include "connectors/kit/tables/table_sink_type.h"

namespace detoast {

Connector iceberg_connector() {
  SinkType sink = table_sink_type({.name = "iceberg",
                                   .title = "Iceberg",
                                   .schemes = {"iceberg+file", "iceberg+http", "iceberg+https"},
                                   .address_form = "iceberg+{file,http,https}://...",
                                   .access_options = {iceberg::property_option},
                                   .options = iceberg::lake_options()},
                                  iceberg::table_dialect());
  sink.traits.needs_half_the_memory = true;
  // A missing component must show before a slot is made.
  sink.open = [open = sink.open](const SinkSetup& setup) {
    iceberg::component();
    return open(setup);
  };
  return {.sink = std::move(sink),
          .commands = [](const Program& /*program*/) { return std::vector{iceberg::compact_command()}; }};
}

}  // namespace detoast
