#pragma once

#include <proton/connection_driver.h>
#include <proton/message.h>

#include <memory>
#include <optional>
#include <string>

#include "connectors/kit/publish/broker_socket.h"

namespace detoast::activemq {

/// Throws ErrorKind::usage for a URL that is not valid.
BrokerAddress read_address(const std::string& url);

using Message = std::unique_ptr<pn_message_t, void (*)(pn_message_t*)>;
Message new_message();
inline pn_bytes_t bytes_of(std::string_view text) { return pn_bytes(text.size(), text.data()); }

/// A session in AMQP 1.0 that is logged in. It sends in transactions, since outside of one the broker syncs its disk
/// for each message. It is of no more use after an error, and the broker then drops its open transaction.
///
/// A message that the broker refuses is an ErrorKind::input, from the call that learns of it.
class Connection {
 public:
  Connection(const BrokerAddress& address, const StopFlag& stop);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection();

  /// Opens a transaction if none is open. The message has its address, and texts of about this size.
  void send(pn_message_t* message, std::size_t size_bytes);
  /// Returns once all that was sent is durable.
  void commit();
  void ping();
  /// True if the broker turns AMQP's messages into its own, as consumers of other protocols need. It sends one through
  /// a temporary queue.
  bool converts_messages();
  const BrokerAddress& address() const { return address_; }

 private:
  /// Proton's objects, which go in one piece.
  struct Driver : pn_connection_driver_t {
    Driver();
    Driver(const Driver&) = delete;
    Driver& operator=(const Driver&) = delete;
    ~Driver();
  };

  void open();
  void begin();
  /// Sends what `fill` puts in a list with this name to the broker's coordinator, and waits for the answer.
  template <class Fill>
  void coordinate(std::string_view name, const Fill& fill);
  pn_delivery_t* transfer(pn_link_t* link, pn_message_t* message, std::size_t size_bytes);
  template <class Condition>
  void await(const char* awaited, const Condition& is_met);
  void exchange(std::chrono::milliseconds wait, const char* awaited);
  void take_events();
  void take_outcome(pn_delivery_t* delivery);
  Error error_of(std::string_view name, std::string_view text) const;
  Error error_of(pn_condition_t* condition) const;

  BrokerAddress address_;
  BrokerSocket socket_;
  Driver driver_;
  pn_link_t* sender_ = nullptr;
  pn_link_t* coordinator_ = nullptr;
  /// The id of the open transaction.
  std::optional<std::string> transaction_;
  std::uint64_t deliveries_ = 0;
  std::size_t unsettled_ = 0;
  /// The largest message of the transaction, and how much Proton holds.
  std::size_t largest_bytes_ = 0, queued_bytes_ = 0;
  std::string encoded_;
  bool is_open_ = false;
};

}  // namespace detoast::activemq
