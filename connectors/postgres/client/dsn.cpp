#include "connectors/postgres/client/dsn.h"

#include <libpq-fe.h>

#include <memory>

#include "detoast/error.h"

namespace detoast::postgres {
namespace {

using ParsedDsn = std::unique_ptr<PQconninfoOption, decltype(&PQconninfoFree)>;

ParsedDsn parse_dsn(const std::string& dsn) { return {PQconninfoParse(dsn.c_str(), nullptr), PQconninfoFree}; }

}  // namespace

std::optional<std::string> setting_in(const std::string& dsn, std::string_view name) {
  const ParsedDsn options = parse_dsn(dsn);
  for (const PQconninfoOption* option = options.get(); option != nullptr && option->keyword != nullptr; ++option) {
    if (option->keyword == name && option->val != nullptr) return option->val;
  }
  return std::nullopt;
}

// An unescaped @ or / in a URI's password leaves a part of it in the port or the host, which libpq's errors do quote.
void check_syntax(const std::string& dsn) {
  if (parse_dsn(dsn) && setting_in(dsn, "port").value_or("").find_first_not_of("0123456789,") == std::string::npos &&
      setting_in(dsn, "host").value_or("").find('@', 1) == std::string::npos) {
    return;
  }
  throw Error(ErrorKind::usage, "the Postgres connection string is not valid",
              "Write it as postgresql://USER@HOST:PORT/DATABASE, with any special character percent-encoded, or as "
              "'host=HOST dbname=DATABASE user=USER'");
}

}  // namespace detoast::postgres
