#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace detoast::mysql {

/// mysql://USER:PASSWORD@HOST:PORT/DATABASE?NAME=VALUE, where every part may be left out and is percent-encoded.
struct Address {
  /// True if the text starts with mysql:// or mariadb://.
  static bool is_one(std::string_view url);
  /// Throws ErrorKind::usage, with no part of the URL.
  explicit Address(std::string_view url);

  bool needs_tls() const { return parameters.contains("ssl-ca") || parameters.contains("ssl-mode"); }

  std::string user;
  std::optional<std::string> password;
  std::string host;
  unsigned port = 0;
  std::string database;
  /// Of socket, ssl-mode, ssl-ca, ssl-cert and ssl-key.
  std::map<std::string, std::string> parameters;
};

}  // namespace detoast::mysql
