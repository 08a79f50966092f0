#pragma once

#include <set>
#include <vector>

#include "connectors/kit/publish/publisher.h"
#include "connectors/kit/sink_type.h"
#include "connectors/rabbitmq/connection.h"

namespace detoast::rabbitmq {

/// Publishes persistent messages on one channel, and counts the broker's confirms.
class ExchangePublisher final : public Publisher {
 public:
  ExchangePublisher(const BrokerAddress& address, const SinkSetup& setup);

  Progress take_over() override;
  void check(const Record& record) override;
  void send(const Record& record, std::string_view id) override;
  void flush(const Progress& changed) override;
  bool is_flushed(std::chrono::milliseconds wait) override;
  bool is_full() const override;
  void ping() override;

 private:
  void check_channel(std::string_view name);
  void hear(const amqp_method_t& method);
  void confirm(std::uint64_t number, bool with_earlier);
  Error error_of(const amqp_channel_close_t& close) const;
  void throw_refusal();

  const bool is_for_eventuate_;
  const std::string exchange_;
  const bool needs_queue_;
  /// Eventuate's exchanges that are known to exist.
  std::set<std::string, std::less<>> channels_;
  std::vector<amqp_table_entry_t> headers_;
  /// Messages count from one. All up to `confirmed_` are, and so are those of the set.
  std::uint64_t sent_ = 0, flushed_ = 0, confirmed_ = 0;
  std::set<std::uint64_t> confirmed_early_;
  /// The largest body since all were last confirmed.
  std::size_t largest_bytes_ = 0;
  std::optional<Error> refusal_;
  Connection connection_;
};

}  // namespace detoast::rabbitmq
