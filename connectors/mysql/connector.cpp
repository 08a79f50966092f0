#include "connectors/kit/connector.h"

#include "connectors/kit/tables/table_sink_type.h"
#include "connectors/mysql/sink/mysql_sink.h"

namespace detoast {

Connector mysql_connector() {
  return {.sink = table_sink_type(
              {.name = "mysql", .title = "MySQL", .schemes = {"mysql", "mariadb"}, .address_form = "mysql://..."},
              mysql::table_dialect())};
}

}  // namespace detoast
