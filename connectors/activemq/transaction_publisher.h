#pragma once

#include "connectors/activemq/connection.h"
#include "connectors/activemq/destinations.h"
#include "connectors/kit/publish/publisher.h"
#include "connectors/kit/sink_type.h"

namespace detoast::activemq {

/// Sends persistent messages that JMS consumers read as text messages, or as bytes messages if the format is binary.
class TransactionPublisher final : public Publisher {
 public:
  TransactionPublisher(const BrokerAddress& address, const SinkSetup& setup);

  void check(const Record& record) override;
  void send(const Record& record, std::string_view id) override;
  void flush(const Progress& changed) override;
  bool is_flushed(std::chrono::milliseconds /*wait*/) override { return true; }
  void ping() override;

 private:
  const std::string& address_of(std::string_view topic);
  void fill_message(const Record& record, std::string_view id);
  /// Runs a call on the connection, which it first makes anew if that is of no more use.
  template <class Call>
  void use_connection(const Call& call);

  const BrokerAddress address_;
  const StopFlag& stop_;
  const Destinations destinations_;
  std::optional<Connection> connection_;
  std::chrono::steady_clock::time_point used_at_ = std::chrono::steady_clock::now();
  Message message_ = new_message();
  /// Of the last record.
  std::string topic_, destination_, group_;
  /// Of the open transaction.
  std::size_t messages_ = 0, bytes_ = 0;
};

}  // namespace detoast::activemq
