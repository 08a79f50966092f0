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
      : std::runtime_error(fix.empty() ? cause : cause + ". " + fix), kind_(kind), cause_bytes_(cause.size()) {}

  ErrorKind kind() const noexcept { return kind_; }
  /// The two parts of the message. The fix may be empty.
  std::string cause() const { return {what(), cause_bytes_}; }
  std::string fix() const { return what()[cause_bytes_] == '\0' ? "" : what() + cause_bytes_ + 2; }

 private:
  ErrorKind kind_;
  std::size_t cause_bytes_;
};

}  // namespace detoast
