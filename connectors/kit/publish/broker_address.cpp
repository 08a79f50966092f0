#include "connectors/kit/publish/broker_address.h"

#include <fmt/core.h>

#include "processor/base/codes.h"

namespace detoast {
namespace {

Error invalid_broker_url(const BrokerKind& kind) {
  return {ErrorKind::usage, fmt::format("the {} URL is not valid", kind.title),
          fmt::format("Write it as {}://USER:PASSWORD@HOST:PORT{}, with any special character percent-encoded; its "
                      "parameters are ssl-ca, ssl-cert and ssl-key",
                      kind.scheme, kind.path_form)};
}

}  // namespace

BrokerAddress::BrokerAddress(std::string_view url, const BrokerKind& its_kind)
    : ServerUrl(url, {"ssl-ca", "ssl-cert", "ssl-key"}, invalid_broker_url(its_kind)), kind(its_kind) {
  if ((!path.empty() && *kind.path_form == '\0') || host.find(',') != std::string::npos) throw invalid_broker_url(kind);
  if (!uses_tls() && !parameters.empty()) {
    throw Error(ErrorKind::usage,
                fmt::format("the URL has {}, but {}:// uses no TLS", parameters.begin()->first, scheme),
                fmt::format("Write it as {}s://", scheme));
  }
  if (parameters.contains("ssl-key") && !parameters.contains("ssl-cert"))
    throw Error(ErrorKind::usage, "the URL has ssl-key without ssl-cert", "Give both");
  if (host.empty()) host = "localhost";
  if (port == 0) port = uses_tls() ? kind.tls_port : kind.port;
}

std::string BrokerAddress::server() const { return fmt::format("{} at {}:{}", kind.title, host, port); }

Error BrokerAddress::refused_login(std::string_view said) const {
  return Error(ErrorKind::failed, fmt::format("{} refuses the login ({})", server(), said),
               fmt::format("Check the user and the password in --sink, as in {}://USER:PASSWORD@HOST", scheme))
      .coded(codes::login_refused);
}

Error BrokerAddress::wrong_protocol() const {
  return {ErrorKind::usage, fmt::format("the server at {}:{} does not answer as {} does", host, port, kind.title),
          uses_tls() ? "Check the port" : fmt::format("Check the port. If that needs TLS, write {}s://", scheme)};
}

}  // namespace detoast
