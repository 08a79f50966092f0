#pragma once

#include "connectors/kit/server_url.h"

namespace detoast::mysql {

/// mysql://USER:PASSWORD@HOST:PORT/DATABASE, with the parameters socket, ssl-mode, ssl-ca, ssl-cert and ssl-key.
struct Address : ServerUrl {
  /// True if the text starts with mysql:// or mariadb://.
  static bool is_one(std::string_view url);
  /// Throws ErrorKind::usage, with no part of the URL.
  explicit Address(std::string_view url);

  bool needs_tls() const { return parameters.contains("ssl-ca") || parameters.contains("ssl-mode"); }

  std::string database = path;
};

}  // namespace detoast::mysql
