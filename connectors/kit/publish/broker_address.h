#pragma once

#include "connectors/kit/server_url.h"

namespace detoast {

/// What a kind of broker's URLs look like.
struct BrokerKind {
  /// Such as "Redis".
  const char* title;
  /// The scheme without TLS. That with TLS has an s after it.
  const char* scheme;
  /// For errors, such as "/DATABASE".
  const char* path_form;
  unsigned port, tls_port;
};

/// A broker's URL, with the parameters ssl-ca, ssl-cert and ssl-key.
struct BrokerAddress : ServerUrl {
  /// Fills in the host and the port if they are absent. Throws ErrorKind::usage, with no part of the URL.
  BrokerAddress(std::string_view url, const BrokerKind& its_kind);

  bool uses_tls() const { return scheme != kind.scheme; }
  /// Such as "Redis at cache:6379".
  std::string server() const;
  /// For a broker that has refused the login. `said` is its answer.
  Error refused_login(std::string_view said) const;
  /// For a server whose answer makes no sense.
  Error wrong_protocol() const;

  BrokerKind kind;
};

}  // namespace detoast
