#include "connectors/postgres/client/primary_connection.h"

#include <utility>

namespace detoast::postgres {

Connection& PrimaryConnection::get() {
  if (connection_) return *connection_;
  Connection opened(dsn_, Connection::Mode::sql, stop_);
  if (opened.query("SELECT pg_is_in_recovery()").flag(0, 0)) {
    throw Error(ErrorKind::usage, "--source is a standby, where what is read cannot be placed in the log",
                "Point it at the primary");
  }
  if (takes_any_bytes_) opened.take_any_bytes();
  return connection_.emplace(std::move(opened));
}

}  // namespace detoast::postgres
