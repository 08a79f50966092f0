#pragma once

#include <cstdint>
#include <string_view>

/// Messages for the operator, on stderr. They must never hold a row value or a password.
namespace detoast::log {

enum class Format : std::uint8_t { plain, json };
void set_format(Format format);

void info(std::string_view message);
/// The same one is written at most five times a minute. The next after that says how many were left out.
void warn(std::string_view message);
/// For a lasting condition that is checked again and again.
void warn_once(std::string_view message);
void error(std::string_view message);

/// True if messages go to a terminal, for people.
bool has_live_line();
/// Replaces the line that stands below the messages there. An empty one takes it away.
void show_live(std::string_view line);

}  // namespace detoast::log
