#pragma once

#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>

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

  /// A name for the cause, such as "gap". Messages may be reworded in a later release, but a cause keeps its code.
  const char* code() const noexcept {
    if (code_ != nullptr) return code_;
    return kind_ == ErrorKind::usage       ? "configuration"
           : kind_ == ErrorKind::input     ? "bad_event"
           : kind_ == ErrorKind::transient ? "outage"
           : kind_ == ErrorKind::stopped   ? "stopped"
                                           : "failed";
  }
  /// The table that it concerns, and the place in the input. Each is empty if the error has none.
  std::string_view table() const noexcept { return table_ ? *table_ : std::string_view(); }
  std::string_view position() const noexcept { return position_ ? *position_ : std::string_view(); }

  /// `code` must live for ever.
  void set_code(const char* code) noexcept { code_ = code; }
  void set_table(std::string_view table) { table_ = std::make_shared<const std::string>(table); }
  void set_position(std::string_view position) { position_ = std::make_shared<const std::string>(position); }

  /// A copy with this code and, if one is given, this table.
  Error coded(const char* code, std::string_view table = {}) const {
    Error copy = *this;
    copy.set_code(code);
    if (!table.empty()) copy.set_table(table);
    return copy;
  }
  /// Another message, with the same table and position, and the same code if one was set.
  Error reworded(ErrorKind kind, const std::string& cause, const std::string& fix = {}) const {
    Error other(kind, cause, fix);
    other.code_ = code_;
    other.table_ = table_;
    other.position_ = position_;
    return other;
  }

 private:
  ErrorKind kind_;
  std::size_t cause_bytes_;
  const char* code_ = nullptr;
  // Copying an exception must not throw.
  std::shared_ptr<const std::string> table_, position_;
};

}  // namespace detoast
