#pragma once

#include <chrono>
#include <string_view>

#include "processor/model/record.h"

namespace detoast {

/// One connection to a broker.
///
/// Any call but check() may throw ErrorKind::input when the broker has refused a message that was sent earlier. The
/// publisher can be used on after that, if the message was the only one that was not flushed.
class Publisher {
 public:
  virtual ~Publisher() = default;

  /// For a broker that stores the position: shuts out the earlier writer, and returns what that has committed.
  virtual Progress take_over() { return {}; }

  /// Throws ErrorKind::input if it can tell that the broker would not take the record. It sends no message.
  virtual void check(const Record& record) = 0;
  /// Waits only while too much is on its way.
  virtual void send(const Record& record, std::string_view id) = 0;
  /// Begins to make all that was sent durable. A broker that stores the position does so in one step with the
  /// checkpoint and the notes of `changed`.
  virtual void flush(const Progress& changed) = 0;
  /// True once the last flush has ended.
  virtual bool is_flushed(std::chrono::milliseconds wait) = 0;
  /// True if it is time for a flush, however young the batch is.
  virtual bool is_full() const { return false; }
  /// What it holds until the next flush.
  virtual std::size_t held_bytes() const { return 0; }
  /// Waits for a sign of life. All is flushed.
  virtual void ping() = 0;
};

/// The bytes of a record's key, value and headers.
inline std::size_t size_of(const Record& record) {
  std::size_t size = record.key.value_or("").size() + record.value.value_or("").size();
  for (const auto& [name, value] : record.headers) size += name.size() + value.value_or("").size();
  return size;
}

/// `limit` says what the broker takes, and `fix` how to raise that.
inline Error too_large(std::size_t size, const std::string& limit, const std::string& fix) {
  return Error(ErrorKind::input, "a message of " + std::to_string(size) + " bytes is over " + limit,
               fix + ", or send large values elsewhere with --offload")
      .coded(codes::record_too_large);
}

}  // namespace detoast
