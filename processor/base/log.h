#pragma once

#include <cstdint>
#include <string_view>

#include "detoast/error.h"

/// Messages for the operator, on stderr. They must never hold a row value or a password.
namespace detoast::log {

enum class Format : std::uint8_t { plain, json };
void set_format(Format format);

/// What a JSON line has besides its message. Each may be empty.
struct Fields {
  static Fields of(const Error& error) { return {error.code(), error.table(), error.position()}; }

  std::string_view code, table, position;
};

/// The pipeline's position, for the lines that have none of their own.
void set_position(std::string_view position);

void info(std::string_view message);
void info_about(std::string_view table, std::string_view message);
/// The same one is written at most five times a minute. The next after that says how many were left out.
void warn(std::string_view message, const Fields& fields = {});
/// For a lasting condition that is checked again and again.
void warn_once(std::string_view message, const Fields& fields = {});
void error(std::string_view message, const Fields& fields = {});

/// True if messages go to a terminal, for people.
bool has_live_line();
/// Replaces the line that stands below the messages there. An empty one takes it away.
void show_live(std::string_view line);

}  // namespace detoast::log
