#include "connectors/kit/connector.h"

#include <algorithm>

#include "connectors/activemq/transaction_publisher.h"
#include "connectors/kit/publish/publisher_sink.h"
#include "processor/base/log.h"

namespace detoast {
namespace activemq {
namespace {

void check_conversion(const BrokerAddress& address, const StopFlag& stop, Findings& findings) {
  const char* const fix = "Unless all consumers use AMQP, give the broker's connector ?transport.transformer=jms";
  try {
    if (Connection(address, stop).converts_messages()) return findings.pass("sink", "JMS consumers get text messages");
    findings.warn("sink",
                  "ActiveMQ does not convert messages, so OpenWire's and STOMP's consumers get them as bytes of AMQP",
                  fix);
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::stopped) throw;
    findings.unknown("sink", "without a temporary queue, it does not show whether JMS consumers get text messages",
                     fix);
  }
}

std::unique_ptr<Sink> open_sink(const SinkSetup& setup) {
  auto connect = [address = read_address(setup.arguments.text("sink")), setup, findings = Findings()]() mutable {
    auto publisher = std::make_unique<TransactionPublisher>(address, setup);
    if (findings.all.empty()) check_conversion(address, setup.stop, findings);
    if (const Finding& found = findings.all.front(); found.level == Finding::Level::warn)
      log::warn_once(found.text + ". " + found.fix);
    return publisher;
  };
  return std::make_unique<PublisherSink>(setup, std::move(connect), PublisherSink::Answers::each_message);
}

void check_sink(const Arguments& arguments, const CapturePlan* plan, const StopFlag& stop, Findings& findings) {
  findings.attempt("sink", {}, [&] {
    Connection connection(read_address(arguments.text("sink")), stop);
    connection.ping();
    findings.pass("sink", connection.address().server() + " lets the user in");
    check_conversion(connection.address(), stop, findings);
    if (plan == nullptr) return;
    const Destinations destinations(arguments, plan->is_for_eventuate);
    for (const std::string& topic : plan->topics())
      findings.attempt(topic, {}, [&] { destinations.address_of(topic); });
    findings.unknown("sink", "only a message shows whether the user may write to a destination",
                     "capture stops at the first that is refused, and loses nothing");
    if (!plan->is_for_eventuate && !arguments.has("virtual-topic")) return;
    findings.warn("sink", "ActiveMQ drops a virtual topic's messages while it has no consumer's queue",
                  "Start the consumers first, or send to queues with --queue");
  });
}

}  // namespace
}  // namespace activemq

Connector activemq_connector() {
  using Count = Option::Count;
  return {.sink = SinkType{.name = "activemq",
                           .title = "ActiveMQ",
                           .schemes = {"activemq", "activemqs"},
                           .address_form = "activemq://...",
                           .traits = {.names_messages = true,
                                      .takes_records = true,
                                      .takes_binary = true,
                                      .has_timed_transactions = true,
                                      .streams = true},
                           .options = {{"queue", "PATTERN", "send these topics to queues, as all are but Eventuate's",
                                        nullptr, Count::repeated},
                                       {"virtual-topic", "PATTERN", "send these topics to VirtualTopic.NAME", nullptr,
                                        Count::repeated}},
                           .open = activemq::open_sink,
                           .check = activemq::check_sink}};
}

}  // namespace detoast
