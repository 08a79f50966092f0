#include "connectors/postgres/client/lazy_connection.h"

#include <utility>

#include "processor/base/codes.h"

namespace detoast::postgres {

ServerError standby_error(const std::string& why, const std::string& fix) {
  return ServerError(Error(ErrorKind::transient, "the source is a standby, " + why,
                           "Unless it is about to be promoted, point --source at the primary" + fix)
                         .coded(codes::source_is_standby));
}

LazyConnection::LazyConnection(std::string dsn, const StopFlag& stop)
    : connect_([dsn = std::move(dsn), &stop] {
        Connection opened(dsn, Connection::Mode::sql, stop);
        if (opened.is_standby()) throw standby_error("where what is read can be older than the events");
        return opened;
      }) {}

}  // namespace detoast::postgres
