#pragma once

#if __has_include(<rabbitmq-c/amqp.h>)
#include <rabbitmq-c/amqp.h>
#else
#include <amqp.h>
#endif

#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "connectors/kit/publish/broker_socket.h"

namespace detoast::rabbitmq {

/// Throws ErrorKind::usage for a URL that is not valid.
BrokerAddress read_address(const std::string& url);

/// The library only reads what this points at.
inline amqp_bytes_t bytes_of(std::string_view text) { return {text.size(), const_cast<char*>(text.data())}; }
inline std::string_view text_of(amqp_bytes_t bytes) { return {static_cast<const char*>(bytes.bytes), bytes.len}; }

/// Why the broker has closed a channel.
struct Closing {
  int code = 0;
  std::string text;
};

/// A session in AMQP 0-9-1 that is logged in to its virtual host. It has two channels, so that a question that fails
/// loses no confirm: one for messages, and one for the rest.
class Connection {
 public:
  /// It hears each method on the channel of messages, which lives only during the call. It must not throw.
  using Listener = std::function<void(const amqp_method_t& method)>;

  Connection(const BrokerAddress& address, const StopFlag& stop, Listener listener = {});
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection();

  /// Sends a method that has an answer, and waits for that. Returns why it has failed, if it has.
  std::optional<Closing> ask(amqp_method_number_t id, void* method);
  /// Opens the channel of messages if it is not open. Its confirms then count from one.
  void publish(amqp_basic_publish_t& method, amqp_basic_properties_t& properties, std::string_view body);
  /// As BrokerSocket::exchange(). Returns false if nothing has come.
  bool exchange(std::chrono::milliseconds wait, const char* awaited);

  std::size_t unsent_bytes() const { return socket_.unsent_bytes(); }
  /// A message's properties must fit in one frame.
  std::size_t max_frame_bytes() const { return frame_.size(); }
  const BrokerAddress& address() const { return address_; }

 private:
  void log_in();
  void append_frame(std::uint8_t type, amqp_channel_t channel, std::string_view head, std::string_view rest);
  void append_method(amqp_channel_t channel, amqp_method_number_t id, void* method);
  /// Waits for a method on the channel that no message has caused.
  void await_answer(amqp_channel_t channel);
  void call(amqp_channel_t channel, amqp_method_number_t id, void* method);
  /// Returns false if it was open.
  bool open(amqp_channel_t channel);
  void take(amqp_channel_t channel, const amqp_method_t& method);
  Error error_of(const amqp_connection_close_t& close) const;

  BrokerAddress address_;
  BrokerSocket socket_;
  Listener listener_;
  std::unique_ptr<amqp_connection_state_t_, int (*)(amqp_connection_state_t)> decoder_;
  /// Room to encode a frame.
  std::string frame_;
  std::set<amqp_channel_t> open_channels_;
  /// The channel whose answer is awaited, until that has come.
  std::optional<amqp_channel_t> awaited_channel_;
  std::optional<Closing> closing_;
  bool is_logged_in_ = false;
};

}  // namespace detoast::rabbitmq
