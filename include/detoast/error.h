#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>

namespace detoast {

enum class ErrorKind : std::uint8_t {
  usage,      ///< A wrong argument or setting. Trying again does not help.
  input,      ///< One record cannot be read or filled. The others are unaffected.
  failed,     ///< The work cannot go on until an operator acts.
  transient,  ///< An outage. The same work can succeed later.
  stopped,    ///< A wait was cut short because the process was asked to stop.
};

/// What every detoast function throws. The message gives the cause, then the fix, and never a row value or a password.
class Error : public std::runtime_error {
 public:
  Error(ErrorKind kind, const std::string& cause, const std::string& fix = {})
      : std::runtime_error(fix.empty() ? cause : cause + ". " + fix), kind_(kind) {}

  ErrorKind kind() const noexcept { return kind_; }

 private:
  ErrorKind kind_;
};

}  // namespace detoast
