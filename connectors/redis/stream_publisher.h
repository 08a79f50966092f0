#pragma once

#include <map>
#include <set>

#include "connectors/kit/publish/publisher.h"
#include "connectors/kit/sink_type.h"
#include "connectors/redis/connection.h"
#include "connectors/redis/server_facts.h"
#include "connectors/redis/streams.h"

namespace detoast::redis {

/// The hash that holds a pipeline's position. docs/state-format.md describes it.
std::string position_key(const std::string& pipeline);

/// Throws ErrorKind::input unless the answer to TYPE shows a key that can be a stream.
void check_stream(const Connection& connection, const std::string& name, const Reply& type);

/// Gathers entries, and writes them with the position in one MULTI. That watches the position's hash, where each new
/// writer leaves its token, so Redis discards the MULTI of a writer that has been replaced.
class StreamPublisher final : public Publisher {
 public:
  /// `acknowledged` is how many entries Redis has counted for this pipeline, as far as this process knows.
  StreamPublisher(const BrokerAddress& address, const SinkSetup& setup, std::uint64_t& acknowledged);

  Progress take_over() override;
  void check(const Record& record) override;
  void send(const Record& record, std::string_view id) override;
  void flush(const Progress& changed) override;
  bool is_flushed(std::chrono::milliseconds wait) override;
  bool is_full() const override;
  std::size_t held_bytes() const override { return gathered_.size(); }
  void ping() override;

 private:
  /// Of the hash. An empty value stands for none.
  using Fields = std::map<std::string, std::string>;

  Fields read_fields();
  void check_for_loss();
  std::string ledger_entry() const { return "redis-position " + setup_.plan.pipeline; }
  void check_writer(const Reply& token) const;
  void watch();
  /// Returns how many commands that took.
  std::size_t append_fields(const Fields& fields);
  void end_flush(const Reply& results);

  const SinkSetup& setup_;
  std::uint64_t& acknowledged_;
  Connection connection_;
  const ServerFacts facts_;
  Streams streams_;
  const std::string key_, token_;
  /// As Redis has them, and those that the flush under way changes.
  Fields stored_, flushing_;
  std::set<std::string, std::less<>> checked_streams_, gathered_streams_;
  std::string gathered_;
  std::size_t gathered_entries_ = 0;
  std::size_t exchanged_at_bytes_ = 0;
  std::size_t replies_due_ = 0;
};

}  // namespace detoast::redis
