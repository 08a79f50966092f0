#include "connectors/kit/connector.h"

#include "connectors/kit/publish/publisher_sink.h"
#include "connectors/redis/stream_publisher.h"

namespace detoast {
namespace redis {
namespace {

std::unique_ptr<Sink> open_sink(const SinkSetup& setup) {
  // It refuses unfit options before anything is made in the source.
  const Streams streams(setup.arguments, false);
  auto connect = [address = read_address(setup.arguments.text("sink")), setup,
                  acknowledged = std::uint64_t{0}]() mutable {
    return std::make_unique<StreamPublisher>(address, setup, acknowledged);
  };
  return std::make_unique<PublisherSink>(setup, std::move(connect), PublisherSink::Answers::each_flush);
}

// Redis checks the rights to a command when it queues it.
void check_rights(Connection& connection, const std::string& key, const std::vector<std::string>& streams) {
  for (const std::string& stream : streams) check_stream(connection, stream, connection.attempt({"TYPE", stream}));
  connection.call({"HGETALL", key});
  connection.call({"WATCH", key});
  connection.call({"MULTI"});
  connection.call({"HSET", key, "writer", ""});
  connection.call({"XADD", streams.empty() ? key : streams.front(), "*", "key", ""});
  connection.call({"DISCARD"});
}

void check_sink(const Arguments& arguments, const CapturePlan* plan, const StopFlag& stop, Findings& findings) {
  findings.attempt("sink", {}, [&] {
    const Streams streams(arguments, plan != nullptr && plan->is_for_eventuate);
    Connection connection(read_address(arguments.text("sink")), stop);
    const ServerFacts facts(connection);
    findings.pass("sink", connection.address().server() + " lets the user in");
    std::ranges::copy(facts.durability.all, std::back_inserter(findings.all));
    if (plan == nullptr) return;
    std::vector<std::string> names;
    for (const std::string& topic : plan->topics()) {
      for (std::size_t i = 0; i < streams.partitions(); ++i) names.push_back(streams.name_of(topic, i));
    }
    check_rights(connection, position_key(plan->pipeline), names);
    findings.pass("sink", "the user may write the position, and the streams that are known");
    if (std::ranges::none_of(plan->tables, &PlannedTable::is_outbox)) return;
    findings.unknown("sink", "an outbox's rows name their own streams", "If Redis has ACLs, give the user their keys");
  });
}

void find_removals(const std::string& pipeline, Teardown& teardown) {
  const std::string key = position_key(pipeline);
  const std::string url = teardown.arguments.text("sink");
  if (!url.starts_with("redis")) return teardown.leave("sink", "the key " + key);
  const auto connection = std::make_shared<Connection>(read_address(url), teardown.stop);
  if (connection->call({"TYPE", key}).text == "none") return;
  // Unlike DEL, this needs no further right.
  const auto remove = [connection, key] {
    for (const Reply& field : connection->call({"HKEYS", key}).parts) connection->call({"HDEL", key, field.text});
  };
  teardown.add({{"the key " + key, remove}});
}

}  // namespace
}  // namespace redis

Connector redis_connector() {
  return {
      .sink = SinkType{
          .name = "redis",
          .title = "Redis",
          .schemes = {"redis", "rediss"},
          .address_form = "redis://...",
          .traits = {.stores_position = true, .takes_records = true, .takes_binary = true},
          .options = {{"partitions", "N", "spread each topic's keys over this many streams, named TOPIC-0 and so on"},
                      {"stream-length", "N", "trim each stream to about this many entries, read or not"}},
          .open = redis::open_sink,
          .check = redis::check_sink,
          .find_removals = redis::find_removals}};
}

}  // namespace detoast
