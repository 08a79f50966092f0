#include "connectors/kit/connector.h"

#include "connectors/kit/tables/table_sink_type.h"
#include "connectors/mysql/poll/mysql_outbox.h"
#include "connectors/mysql/poll/polled_values.h"
#include "connectors/mysql/sink/mysql_sink.h"

namespace detoast {

Connector mysql_connector() {
  return {.source = SourceType{.schemes = {"mysql", "mariadb"},
                               .debezium_mapping = &mysql::polled_mapping(),
                               .open_outbox = mysql::open_outbox},
          .sink = table_sink_type(
              {.name = "mysql", .title = "MySQL", .schemes = {"mysql", "mariadb"}, .address_form = "mysql://..."},
              mysql::table_dialect())};
}

}  // namespace detoast
