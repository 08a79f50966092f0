#include "connectors/activemq/connection.h"

#include <fmt/core.h>
#include <proton/engine.h>
#include <proton/sasl.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "connectors/kit/publish/publisher.h"
#include "processor/base/random_token.h"

namespace detoast::activemq {
namespace {

// The states of a delivery that AMQP's transactions add.
constexpr std::uint64_t declared_state = 0x33, transactional_state = 0x34;
constexpr std::size_t exchange_bytes = std::size_t{64} << 10U;
constexpr std::size_t small_bytes = 4096;
constexpr std::size_t kept_bytes = std::size_t{4} << 20U;

std::string_view text_of(pn_bytes_t bytes) { return {bytes.start, bytes.size}; }
std::string_view or_empty(const char* text) { return text != nullptr ? text : ""; }

/// Moves into the described list that is next, and returns its descriptor; zero if there is none.
std::uint64_t enter_described(pn_data_t* data) {
  if (!pn_data_next(data) || !pn_data_is_described(data) || !pn_data_enter(data) || !pn_data_next(data)) return 0;
  const std::uint64_t descriptor = pn_data_get_ulong(data);
  return pn_data_next(data) && pn_data_enter(data) ? descriptor : 0;
}

}  // namespace

BrokerAddress read_address(const std::string& url) { return {url, {"ActiveMQ", "activemq", "", 5672, 5671}}; }

Message new_message() {
  Message message(pn_message(), pn_message_free);
  if (!message) throw std::bad_alloc();
  return message;
}

Connection::Driver::Driver() : pn_connection_driver_t{} {
  if (pn_connection_driver_init(this, nullptr, nullptr) != 0) throw std::bad_alloc();
}

Connection::Driver::~Driver() { pn_connection_driver_destroy(this); }

Connection::Connection(const BrokerAddress& address, const StopFlag& stop)
    : address_(address), socket_(address, stop, "it does not answer, or holds producers back for lack of room") {
  open();
  await("the login", [&] { return pn_link_credit(sender_) > 0 && pn_link_credit(coordinator_) > 0; });
  is_open_ = true;
}

// Otherwise the broker logs a warning.
Connection::~Connection() {
  try {
    pn_connection_close(driver_.connection);
    exchange({}, nullptr);
    socket_.exchange(BrokerSocket::wait_step, "the end of the connection");
  } catch (const std::exception&) {
    return;
  }
}

void Connection::open() {
  pn_connection_t* const connection = driver_.connection;
  pn_connection_set_container(connection, ("detoast-" + random_token()).c_str());
  pn_connection_set_hostname(connection, address_.host.c_str());
  const bool has_user = !address_.user.empty();
  if (has_user) {
    pn_connection_set_user(connection, address_.user.c_str());
    pn_connection_set_password(connection, address_.password.value_or("").c_str());
  }
  // Proton cannot see that the socket has TLS.
  pn_sasl_t* const login = pn_sasl(driver_.transport);
  pn_sasl_set_allow_insecure_mechs(login, true);
  pn_sasl_allowed_mechs(login, has_user ? "PLAIN" : "ANONYMOUS");
  pn_connection_open(connection);
  pn_session_t* const session = pn_session(connection);
  pn_session_open(session);
  // A sender without a target takes each message's own address, so the order holds across destinations.
  sender_ = pn_sender(session, "messages");
  coordinator_ = pn_sender(session, "transactions");
  pn_terminus_set_type(pn_link_target(coordinator_), PN_COORDINATOR);
  pn_data_put_symbol(pn_terminus_capabilities(pn_link_target(coordinator_)), bytes_of("amqp:local-transactions"));
  pn_link_open(sender_);
  pn_link_open(coordinator_);
}

template <class Condition>
void Connection::await(const char* awaited, const Condition& is_met) {
  while (!is_met()) exchange(BrokerSocket::wait_step, awaited);
}

void Connection::exchange(std::chrono::milliseconds wait, const char* awaited) {
  pn_transport_tick(driver_.transport,
                    std::chrono::steady_clock::now().time_since_epoch() / std::chrono::milliseconds(1));
  take_events();
  for (pn_bytes_t output; (output = pn_connection_driver_write_buffer(&driver_)).size > 0;) {
    socket_.output() += text_of(output);
    pn_connection_driver_write_done(&driver_, output.size);
  }
  queued_bytes_ = 0;
  for (std::string_view input = socket_.exchange(wait, awaited); !input.empty();) {
    const pn_rwbytes_t room = pn_connection_driver_read_buffer(&driver_);
    if (room.size == 0) throw error_of(pn_transport_condition(driver_.transport));
    const std::size_t size = input.copy(room.start, room.size);
    pn_connection_driver_read_done(&driver_, size);
    input.remove_prefix(size);
    take_events();
  }
}

void Connection::take_events() {
  while (pn_event_t* const event = pn_connection_driver_next_event(&driver_)) {
    switch (pn_event_type(event)) {
      case PN_DELIVERY:
        if (pn_link_is_sender(pn_event_link(event))) take_outcome(pn_event_delivery(event));
        break;
      case PN_LINK_REMOTE_CLOSE:
      case PN_LINK_REMOTE_DETACH:
        throw error_of(pn_link_remote_condition(pn_event_link(event)));
      case PN_SESSION_REMOTE_CLOSE:
        throw error_of(pn_session_remote_condition(pn_event_session(event)));
      case PN_CONNECTION_REMOTE_CLOSE:
        throw error_of(pn_connection_remote_condition(driver_.connection));
      case PN_TRANSPORT_ERROR:
        throw error_of(pn_transport_condition(driver_.transport));
      default:
        break;
    }
  }
}

void Connection::take_outcome(pn_delivery_t* delivery) {
  std::uint64_t state = pn_delivery_remote_state(delivery);
  if (state == 0 || state == PN_RECEIVED) return;
  pn_disposition_t* const remote = pn_delivery_remote(delivery);
  if (state == PN_REJECTED) throw error_of(pn_disposition_condition(remote));
  // Both start with the transaction's id. An outcome follows it, and a rejection has an error.
  if (pn_data_t* const data = pn_disposition_data(remote); state == declared_state || state == transactional_state) {
    pn_data_rewind(data);
    if (!pn_data_next(data) || !pn_data_enter(data) || !pn_data_next(data)) throw address_.wrong_protocol();
    if (state == declared_state) transaction_ = text_of(pn_data_get_binary(data));
    state = state == declared_state ? PN_ACCEPTED : enter_described(data);
    if (state == PN_REJECTED && enter_described(data) != 0 && pn_data_next(data)) {
      const std::string_view name = text_of(pn_data_get_symbol(data));
      throw error_of(name, pn_data_next(data) ? text_of(pn_data_get_string(data)) : "");
    }
  }
  if (state != PN_ACCEPTED) throw Error(ErrorKind::transient, address_.server() + " has not accepted a message");
  pn_delivery_settle(delivery);
  --unsettled_;
}

Error Connection::error_of(pn_condition_t* condition) const {
  return error_of(or_empty(pn_condition_get_name(condition)), or_empty(pn_condition_get_description(condition)));
}

Error Connection::error_of(std::string_view name, std::string_view text) const {
  const auto says = [&](std::string_view part) { return text.find(part) != std::string_view::npos; };
  if (!is_open_ && name == "amqp:unauthorized-access") return address_.refused_login(name);
  if (!is_open_ && name == "amqp:connection:framing-error") {
    const Error error = address_.wrong_protocol();
    return {error.kind(), error.cause(), error.fix() + ". It must be that of an amqp transportConnector, such as 5672"};
  }
  // The broker says no more of a message that is too large.
  if (name == "amqp:link:message-size-exceeded" || (name == "amqp:decode-error" && largest_bytes_ > small_bytes))
    return too_large(largest_bytes_, "what ActiveMQ takes",
                     "Raise the wireFormat.maxFrameSize of its amqp transportConnector");
  if (says("not authorized")) {
    return unroutable(fmt::format("{} says: {:.400}", address_.server(), text),
                      "Give the user that right in the broker's authorizationMap");
  }
  // Other texts can quote the message.
  return {ErrorKind::transient,
          fmt::format("{} has ended the transaction or the connection ({})", address_.server(),
                      name.empty() ? "it gives no reason" : name),
          "If this lasts, see the broker's log"};
}

pn_delivery_t* Connection::transfer(pn_link_t* link, pn_message_t* message, std::size_t size_bytes) {
  await("room for messages", [&] { return pn_link_credit(link) > 0 && socket_.unsent_bytes() < exchange_bytes; });
  if (encoded_.size() > kept_bytes) std::string().swap(encoded_);
  encoded_.resize(std::max(encoded_.size(), size_bytes + small_bytes));
  std::size_t size = encoded_.size();
  while (pn_message_encode(message, encoded_.data(), &size) == PN_OVERFLOW) encoded_.resize(size = 2 * encoded_.size());
  const std::string tag = std::to_string(++deliveries_);
  pn_delivery_t* const delivery = pn_delivery(link, pn_dtag(tag.data(), tag.size()));
  if (pn_link_send(link, encoded_.data(), size) < 0) throw std::bad_alloc();
  pn_link_advance(link);
  ++unsettled_;
  queued_bytes_ += size;
  return delivery;
}

template <class Fill>
void Connection::coordinate(std::string_view name, const Fill& fill) {
  const Message message = new_message();
  pn_data_t* const body = pn_message_body(message.get());
  pn_data_put_described(body);
  pn_data_enter(body);
  pn_data_put_symbol(body, bytes_of(name));
  pn_data_put_list(body);
  pn_data_enter(body);
  fill(body);
  transfer(coordinator_, message.get(), 0);
  await("a commit", [&] { return unsettled_ == 0; });
}

void Connection::begin() {
  coordinate("amqp:declare:list", pn_data_put_null);
  if (!transaction_) throw address_.wrong_protocol();
  largest_bytes_ = 0;
}

void Connection::send(pn_message_t* message, std::size_t size_bytes) {
  if (!transaction_) begin();
  largest_bytes_ = std::max(largest_bytes_, size_bytes);
  pn_delivery_t* const delivery = transfer(sender_, message, size_bytes);
  pn_data_t* const state = pn_disposition_data(pn_delivery_local(delivery));
  pn_data_put_list(state);
  pn_data_enter(state);
  pn_data_put_binary(state, bytes_of(transaction_.value()));
  pn_delivery_update(delivery, transactional_state);
  if (queued_bytes_ >= exchange_bytes) exchange({}, nullptr);
}

// The broker would commit the others, though it has refused one.
void Connection::commit() {
  if (!transaction_) return;
  await("the answers to messages", [&] { return unsettled_ == 0; });
  coordinate("amqp:discharge:list", [id = *std::exchange(transaction_, std::nullopt)](pn_data_t* list) {
    pn_data_put_binary(list, bytes_of(id));
    pn_data_put_bool(list, false);
  });
}

// The broker adds annotations to a message that it has converted, and sends any other back as it came.
bool Connection::converts_messages() {
  pn_link_t* const receiver = pn_receiver(pn_link_session(sender_), "probe");
  pn_terminus_set_dynamic(pn_link_source(receiver), true);
  pn_link_open(receiver);
  pn_link_flow(receiver, 1);
  const auto queue = [&] { return pn_terminus_get_address(pn_link_remote_source(receiver)); };
  await("a temporary queue", [&] { return queue() != nullptr; });
  const Message message = new_message();
  pn_message_set_address(message.get(), queue());
  pn_data_put_string(pn_message_body(message.get()), bytes_of("probe"));
  send(message.get(), 0);
  commit();
  await("a message",
        [&] { return pn_link_current(receiver) != nullptr && !pn_delivery_partial(pn_link_current(receiver)); });
  std::string bytes(pn_delivery_pending(pn_link_current(receiver)), '\0');
  pn_link_recv(receiver, bytes.data(), bytes.size());
  return bytes.find("x-opt-jms-") != std::string::npos;
}

void Connection::ping() {
  begin();
  commit();
}

}  // namespace detoast::activemq
