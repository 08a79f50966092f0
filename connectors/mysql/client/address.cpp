#include "connectors/mysql/client/address.h"

#include <strings.h>

namespace detoast::mysql {
namespace {

Error invalid_url() {
  return {ErrorKind::usage, "the MySQL URL is not valid",
          "Write it as mysql://USER@HOST:PORT/DATABASE, with any special character percent-encoded; its parameters "
          "are socket, ssl-mode=required, ssl-ca, ssl-cert and ssl-key"};
}

}  // namespace

bool Address::is_one(std::string_view url) { return url.starts_with("mysql://") || url.starts_with("mariadb://"); }

Address::Address(std::string_view url)
    : ServerUrl(url, {"socket", "ssl-mode", "ssl-ca", "ssl-cert", "ssl-key"}, invalid_url()) {
  if (parameters.contains("ssl-mode") && strcasecmp(parameter("ssl-mode").c_str(), "required") != 0)
    throw invalid_url();
}

}  // namespace detoast::mysql
