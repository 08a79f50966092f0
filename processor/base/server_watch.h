#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "detoast/error.h"

namespace detoast {

/// What a second connection has found out about a session that does not answer.
struct Diagnosis {
  /// The server has the request, and is busy with it or waits for a lock.
  bool is_working = false;
  /// Such as "it waits for a lock that the process 12 holds".
  std::string text;
};

/// Puts a deadline on the waits of one connection, whatever library does the waiting. One thread watches all of them.
///
/// After a third of the timeout without a byte, it has the server diagnosed and logs the result. It shuts the socket
/// down after the whole timeout, unless the server is working. A pipeline, which can try again, gives a working server
/// ten times as long, and twice that after each such cut, so that long work ends in time.
class ServerWatch {
 public:
  /// It runs on a thread of its own, perhaps after the watch is gone, and should end within `patience`.
  using Diagnose = std::function<Diagnosis(std::chrono::seconds patience, bool is_stream)>;

  /// `server` is its name in messages, such as "Postgres at db:5432".
  ServerWatch(int socket, std::string server, Diagnose diagnose);
  ServerWatch(const ServerWatch&) = delete;
  ServerWatch& operator=(const ServerWatch&) = delete;
  ~ServerWatch();

  /// The caller waits from now until heard(). `what` must live for ever, and follows "waiting for".
  void expect(const char* what) { awaited_.store(what, std::memory_order_relaxed); }
  void heard() {
    awaited_.store(nullptr, std::memory_order_relaxed);
    answers_.fetch_add(1, std::memory_order_relaxed);
  }
  /// The caller sends signs of life, so that they arrive says nothing of the server.
  void become_stream() { is_stream_ = true; }
  /// It keeps the deadline, but neither logs nor counts as an obstacle.
  void hush() { is_hushed_ = true; }
  /// The server has said why it holds the connection up. That is an obstacle until it is set to an empty text.
  void set_obstacle(std::string text);
  /// A transient error, once it has shut the socket down.
  std::optional<Error> why_cut() const;

  /// For a pipeline.
  static void set_timeout(std::chrono::milliseconds timeout);
  static std::chrono::milliseconds timeout();
  /// The waits that keep the process from its work.
  static std::vector<std::string> obstacles();
  /// How many connections have been cut.
  static std::uint64_t cuts();

 private:
  class Watcher;
  struct Silence;

  const int socket_;
  const std::string server_;
  const Diagnose diagnose_;
  std::atomic<const char*> awaited_ = nullptr;
  std::atomic<std::uint64_t> answers_ = 0;
  std::atomic<bool> is_stream_ = false;
  std::atomic<bool> is_hushed_ = false;
  /// These are guarded by the watcher's mutex.
  std::unique_ptr<Silence> silence_;
  std::optional<Error> cut_;
  std::string obstacle_;
};

}  // namespace detoast
