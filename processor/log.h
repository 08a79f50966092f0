#pragma once

#include <string_view>

/// Messages for the operator, on stderr. They must never hold a row value or a password.
namespace detoast::log {

void info(std::string_view message);
void warn(std::string_view message);
/// For a lasting condition that is checked again and again.
void warn_once(std::string_view message);
void error(std::string_view message);

}  // namespace detoast::log
