#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "connectors/kit/publish/broker_address.h"
#include "processor/base/file.h"
#include "processor/base/server_watch.h"
#include "processor/base/stop_flag.h"

struct ssl_st;

namespace detoast {

/// A TCP or TLS connection to a broker. The brokers' libraries only encode and decode, so that all of them have the
/// same TLS and the same deadlines, and no wait outlasts a stop.
class BrokerSocket {
 public:
  /// How long a caller that has nothing else to do waits at a time.
  static constexpr std::chrono::milliseconds wait_step{100};

  /// `silence` says what it means if this broker does not answer.
  BrokerSocket(const BrokerAddress& address, const StopFlag& stop, const char* silence = "it does not answer");
  BrokerSocket(const BrokerSocket&) = delete;
  BrokerSocket& operator=(const BrokerSocket&) = delete;
  ~BrokerSocket();

  /// What is appended here is sent by exchange().
  std::string& output() { return output_; }
  std::size_t unsent_bytes() const { return output_.size() - sent_bytes_; }

  /// Sends what it can, and returns what has come, which lives until the next call. It waits at most `wait` for
  /// either. `awaited` must live for ever; if it is null, the broker owes nothing. Throws ErrorKind::transient once the
  /// connection is lost, and ErrorKind::stopped if the broker is silent after a stop was requested.
  std::string_view exchange(std::chrono::milliseconds wait, const char* awaited);
  /// While there is a reason, the operator is shown it, and waits have no deadline.
  void hold_up(const std::string& reason);

 private:
  void connect();
  void start_tls();
  /// During the connect. Returns false at its deadline.
  bool await(short events) const;
  bool write_some();
  std::size_t read_some();
  /// For the result of a read or a write that has moved nothing. It notes a lost connection.
  void judge(long result);

  const BrokerAddress address_;
  const StopFlag& stop_;
  std::chrono::steady_clock::time_point moved_at_;
  File socket_;
  std::unique_ptr<ssl_st, void (*)(ssl_st*)> tls_;
  std::optional<ServerWatch> watch_;
  std::string output_;
  std::size_t sent_bytes_ = 0;
  std::vector<char> input_;
  /// Why the connection has ended; empty until then.
  std::string loss_;
  std::size_t heard_bytes_ = 0;
  bool is_held_up_ = false;
};

}  // namespace detoast
