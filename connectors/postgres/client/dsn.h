#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace detoast::postgres {

/// Throws ErrorKind::usage unless libpq can read the connection string or URI. The error quotes no part of it.
void check_syntax(const std::string& dsn);
/// What the string itself says of one of libpq's settings.
std::optional<std::string> setting_in(const std::string& dsn, std::string_view name);

}  // namespace detoast::postgres
