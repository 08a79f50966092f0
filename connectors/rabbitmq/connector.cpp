#include "connectors/kit/connector.h"

#include <fmt/core.h>

#include "connectors/kit/publish/publisher_sink.h"
#include "connectors/rabbitmq/exchange_publisher.h"
#include "connectors/rabbitmq/exchanges.h"
#include "processor/base/log.h"

namespace detoast {
namespace rabbitmq {
namespace {

std::unique_ptr<Sink> open_sink(const SinkSetup& setup) {
  exchange_name(setup.arguments);
  auto connect = [address = read_address(setup.arguments.text("sink")), setup] {
    if (setup.plan.is_for_eventuate && setup.arguments.has("exchange"))
      log::warn_once("--exchange has no effect, since each of Eventuate's channels is an exchange of its own");
    return std::make_unique<ExchangePublisher>(address, setup);
  };
  return std::make_unique<PublisherSink>(setup, std::move(connect), PublisherSink::Answers::each_message);
}

void check_sink(const Arguments& arguments, const CapturePlan* plan, const StopFlag& stop, Findings& findings) {
  findings.attempt("sink", {}, [&] {
    const std::string exchange = exchange_name(arguments);
    Connection connection(read_address(arguments.text("sink")), stop);
    findings.pass("sink", connection.address().server() + " lets the user in");
    const bool needs_queue = !arguments.has("allow-unrouted");
    if (plan == nullptr || !plan->is_for_eventuate) {
      if (has_exchange(connection, exchange)) {
        findings.pass("sink", fmt::format("the exchange {} exists", exchange));
      } else if (needs_queue) {
        return findings.fail("sink",
                             fmt::format("the exchange {} does not exist, so no queue takes its messages", exchange),
                             "Declare it as a durable topic exchange and bind a queue to it, or give --allow-unrouted");
      }
    }
    if (!needs_queue)
      return findings.warn("sink", "a message that no queue takes is lost", "Leave out --allow-unrouted");
    findings.unknown(
        "sink", "only a message shows whether the user may write, and whether a queue takes it",
        "capture stops at the first that is refused, and loses nothing. rabbitmqctl list_bindings shows the queues");
  });
}

}  // namespace
}  // namespace rabbitmq

Connector rabbitmq_connector() {
  return {.sink = SinkType{
              .name = "rabbitmq",
              .title = "RabbitMQ",
              .schemes = {"amqp", "amqps"},
              .address_form = "amqp://...",
              .traits = {.names_messages = true, .takes_records = true, .takes_binary = true, .streams = true},
              .options = {{"exchange", "NAME", "where RabbitMQ's messages go, in place of the exchange detoast"},
                          {"allow-unrouted", nullptr, "count a message that no queue takes as delivered"}},
              .open = rabbitmq::open_sink,
              .check = rabbitmq::check_sink}};
}

}  // namespace detoast
