#include "connectors/postgres/client/result.h"

#include <libpq-fe.h>

#include <charconv>

namespace detoast::postgres {

Result::Result(pg_result* result) : result_(result, PQclear) {}
int Result::rows() const { return PQntuples(get()); }
std::uint64_t Result::changed_rows() const { return std::strtoull(PQcmdTuples(get()), nullptr, 10); }
int Result::columns() const { return PQnfields(get()); }
bool Result::is_null(int row, int column) const { return PQgetisnull(get(), row, column) != 0; }
Oid Result::type(int column) const { return Oid{PQftype(get(), column)}; }

std::size_t Result::size_bytes() const { return PQresultMemorySize(get()); }

std::string_view Result::name(int column) const { return PQfname(get(), column); }

std::string_view Result::text(int row, int column) const {
  return {PQgetvalue(get(), row, column), static_cast<std::size_t>(PQgetlength(get(), row, column))};
}

std::int64_t Result::integer(int row, int column) const {
  const std::string_view digits = text(row, column);
  std::int64_t value = 0;
  std::from_chars(digits.data(), digits.data() + digits.size(), value);
  return value;
}

}  // namespace detoast::postgres
