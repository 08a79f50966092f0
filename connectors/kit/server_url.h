#pragma once

#include <initializer_list>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "detoast/error.h"

namespace detoast {

/// SCHEME://USER:PASSWORD@HOST:PORT/PATH?NAME=VALUE, where every part but the scheme may be left out and is
/// percent-encoded.
struct ServerUrl {
  /// Throws `refusal` if it is malformed, or has a parameter that is not `known`.
  ServerUrl(std::string_view url, std::initializer_list<std::string_view> known, const Error& refusal);

  /// Empty if it is absent.
  std::string parameter(const std::string& name) const { return parameters.contains(name) ? parameters.at(name) : ""; }

  std::string scheme;
  std::string user;
  std::optional<std::string> password;
  std::string host;
  unsigned port = 0;
  /// Without its first slash.
  std::string path;
  std::map<std::string, std::string> parameters;
};

}  // namespace detoast
