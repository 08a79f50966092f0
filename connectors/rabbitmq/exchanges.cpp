#include "connectors/rabbitmq/exchanges.h"

#include <fmt/core.h>

namespace detoast::rabbitmq {
namespace {

Error refused_exchange(const Connection& connection, const std::string& name, const Closing& why) {
  return {ErrorKind::usage,
          fmt::format("{} refuses to declare the exchange {}: {}", connection.address().server(), name, why.text),
          "Declare it there, or give the user the right to configure it"};
}

}  // namespace

std::string exchange_name(const Arguments& arguments) {
  std::string name = arguments.has("exchange") ? arguments.text("exchange") : "detoast";
  if (name.empty() || name.size() > max_name_bytes)
    throw Error(ErrorKind::usage,
                fmt::format("{} must have 1 to {} bytes", arguments.shown("exchange"), max_name_bytes));
  return name;
}

bool has_exchange(Connection& connection, const std::string& name) {
  amqp_exchange_declare_t question{.exchange = bytes_of(name), .type = bytes_of("topic"), .passive = 1};
  const std::optional<Closing> refusal = connection.ask(AMQP_EXCHANGE_DECLARE_METHOD, &question);
  if (refusal && refusal->code != AMQP_NOT_FOUND) throw refused_exchange(connection, name, *refusal);
  return !refusal;
}

void need_exchange(Connection& connection, const std::string& name, bool is_for_eventuate) {
  if (has_exchange(connection, name)) return;
  amqp_exchange_declare_t declaration{.exchange = bytes_of(name),
                                      .type = bytes_of(is_for_eventuate ? "fanout" : "topic"),
                                      .durable = is_for_eventuate ? 0 : 1};
  if (const std::optional<Closing> refusal = connection.ask(AMQP_EXCHANGE_DECLARE_METHOD, &declaration))
    throw refused_exchange(connection, name, *refusal);
}

}  // namespace detoast::rabbitmq
