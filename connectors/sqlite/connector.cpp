#include "connectors/kit/connector.h"

#include "connectors/kit/tables/table_sink_type.h"
#include "connectors/sqlite/sqlite_sink.h"

namespace detoast {

Connector sqlite_connector() {
  return {.sink = table_sink_type(
              {.name = "sqlite", .title = "SQLite", .schemes = {"sqlite"}, .address_form = "sqlite:///PATH"},
              sqlite::table_dialect())};
}

}  // namespace detoast
