#pragma once

#include <string>
#include <string_view>

#include "detoast/error.h"

struct pg_result;

namespace detoast::postgres {

/// An error from the server or the connection to it. Outages are ErrorKind::transient.
class ServerError : public Error {
 public:
  ServerError(const std::string& message, std::string_view sqlstate);
  explicit ServerError(const Error& error, std::string_view sqlstate = {});
  /// That of a result or a warning which has an SQLSTATE. It quotes no value.
  static ServerError of(const pg_result* result);

  /// `code` is an SQLSTATE, or the first two characters that name its class.
  bool is(std::string_view code) const { return std::string_view(sqlstate_).starts_with(code); }

 private:
  char sqlstate_[6] = {};
};

inline constexpr std::string_view insufficient_privilege = "42501";
inline constexpr std::string_view undefined_object = "42704";
inline constexpr std::string_view serialization_failure = "40001";
inline constexpr std::string_view object_in_use = "55006";
inline constexpr std::string_view lock_not_available = "55P03";

/// One of libpq's messages, without its line breaks and its last full stop.
std::string one_line(std::string_view text);
/// For what libpq says of a connection that it could not make.
Error connection_error(const std::string& why);

}  // namespace detoast::postgres
