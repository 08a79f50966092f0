#include "connectors/kit/connector.h"

#include "connectors/kit/tables/table_sink_type.h"
#include "connectors/mysql/capture/options.h"
#include "connectors/mysql/check/source_checks.h"
#include "connectors/mysql/debezium/source_database.h"
#include "connectors/mysql/poll/mysql_outbox.h"
#include "connectors/mysql/poll/polled_values.h"
#include "connectors/mysql/sink/mysql_sink.h"
#include "connectors/mysql/source_parts.h"
#include "connectors/mysql/values/mysql_mapping.h"
#include "connectors/mysql/verify/mysql_rows.h"

namespace detoast {

Connector mysql_connector() {
  return {.source = SourceType{.schemes = {"mysql", "mariadb"},
                               .options = mysql::source_options(),
                               .debezium_mapping = &mysql::debezium_mapping(),
                               .polled_mapping = &mysql::polled_mapping(),
                               .prepare_capture = mysql::prepare_capture,
                               .open_database = mysql::open_database,
                               .check = mysql::check_source,
                               .open_rows = mysql::open_rows,
                               .open_outbox = mysql::open_outbox},
          .sink = table_sink_type(
              {.name = "mysql", .title = "MySQL", .schemes = {"mysql", "mariadb"}, .address_form = "mysql://..."},
              mysql::table_dialect()),
          .pipeline = mysql::capture_pipeline_type()};
}

}  // namespace detoast
