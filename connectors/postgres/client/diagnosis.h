#pragma once

#include <string>

#include "processor/base/server_watch.h"

struct pg_conn;

namespace detoast::postgres {

/// Such as "Postgres at db:5432".
std::string server_name(const pg_conn* connection);

/// Asks the server that the connection is to, on a new connection, what its process is doing. `process` is zero behind
/// a pooler, where it is not known.
ServerWatch::Diagnose diagnosis_of(const pg_conn* connection, const std::string& dsn, std::int64_t process);

}  // namespace detoast::postgres
