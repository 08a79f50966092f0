#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

#include "connectors/postgres/client/connection.h"
#include "processor/base/arena.h"
#include "processor/model/position.h"

namespace detoast::postgres {

/// The stream has come to a change that was made while the publication did not exist.
class MissingPublication : public Error {
 public:
  MissingPublication(const std::string& slot, const std::string& publication, const ServerError& said);
};

/// A running logical replication stream. A thread of its own tells the server that we are alive, also while nobody
/// reads.
class ReplicationStream {
 public:
  struct Frame {
    /// A message's own LSN or, for a keepalive, how far the server has read the log.
    Lsn lsn{};
    /// By the server's clock.
    std::int64_t sent_at_us = 0;
    /// A pgoutput message; empty for a keepalive.
    std::string_view message;
    /// The server is waiting for an acknowledgement, as it does before it shuts down.
    bool is_urgent = false;
  };

  /// Takes the slot and starts with the first transaction that commits at or after `from`.
  ReplicationStream(Connection connection, const std::string& slot, const std::string& publication, Lsn from,
                    bool with_messages);
  /// Gives the server a moment to take the last acknowledgement and free the slot.
  ~ReplicationStream();

  /// The next frame, whose message is copied to `arena`, if one comes within `wait`. Once it has thrown
  /// MissingPublication, it gives no frame from after the changes that Postgres could not send.
  std::optional<Frame> next(Arena& arena, std::chrono::milliseconds wait);
  /// Lets the server discard the transactions that commit before `lsn`.
  void acknowledge(Lsn lsn);
  /// Asks for a keepalive.
  void ping();
  /// The server answers each second, unless it is cut off or busy with a large transaction.
  bool is_silent() const { return std::chrono::steady_clock::now() - heard_at_.load() > std::chrono::seconds(3); }

 private:
  void send_status(bool wants_reply);
  void beat(const std::stop_token& stop, std::chrono::milliseconds interval);

  /// Guards the connection, `skip_warning_` and `acknowledged_`.
  std::mutex mutex_;
  std::string slot_;
  std::string publication_;
  /// From Postgres 18 on, the server only warns of a missing publication, and skips its changes.
  std::optional<ServerError> skip_warning_;
  Connection connection_;
  Lsn acknowledged_{};
  std::atomic<std::chrono::steady_clock::time_point> heard_at_ = std::chrono::steady_clock::now();
  bool is_open_ = true;
  std::jthread heartbeat_;
};

}  // namespace detoast::postgres
