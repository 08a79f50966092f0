#include "connectors/rabbitmq/exchange_publisher.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "connectors/rabbitmq/exchanges.h"

namespace detoast::rabbitmq {
namespace {

constexpr std::size_t max_unsent_bytes = std::size_t{64} << 10U;
// A crash sends up to twice as many again.
constexpr std::uint64_t full_messages = 10'000;
constexpr std::size_t max_channels = 10'000;
// Of a message's properties besides its headers, and of each header besides its texts.
constexpr std::size_t property_bytes = 512, header_bytes = 6;

amqp_table_entry_t header_of(std::string_view name, std::optional<std::string_view> value, bool is_binary = false) {
  const char kind = !value ? AMQP_FIELD_KIND_VOID : is_binary ? AMQP_FIELD_KIND_BYTES : AMQP_FIELD_KIND_UTF8;
  return {bytes_of(name), {static_cast<std::uint8_t>(kind), {.bytes = bytes_of(value.value_or(""))}}};
}

std::string_view content_type(Record::Form form) {
  if (form == Record::Form::binary) return "application/octet-stream";
  return form == Record::Form::json ? "application/json" : "text/plain";
}

}  // namespace

ExchangePublisher::ExchangePublisher(const BrokerAddress& address, const SinkSetup& setup)
    : is_for_eventuate_(setup.plan.is_for_eventuate),
      exchange_(exchange_name(setup.arguments)),
      needs_queue_(!setup.arguments.has("allow-unrouted")),
      connection_(address, setup.stop, [this](const amqp_method_t& method) { hear(method); }) {}

Progress ExchangePublisher::take_over() {
  if (!is_for_eventuate_) need_exchange(connection_, exchange_, false);
  return {};
}

void ExchangePublisher::check(const Record& record) {
  const std::string_view routing_key = is_for_eventuate_ ? record.key.value_or("") : record.topic;
  const auto has_long_name = [](const Record::Header& header) { return header.name.size() > max_name_bytes; };
  if (routing_key.size() > max_name_bytes || record.id.size() > max_name_bytes ||
      std::ranges::any_of(record.headers, has_long_name))
    throw unroutable("the message's routing key, its id or a header's name is over the 255 bytes that RabbitMQ takes");
  const std::size_t size =
      size_of(record) - record.value.value_or("").size() + property_bytes + header_bytes * record.headers.size();
  if (size > connection_.max_frame_bytes()) {
    throw Error(ErrorKind::input,
                fmt::format("a message's key and headers are over the {} bytes that RabbitMQ takes",
                            connection_.max_frame_bytes()),
                "Choose a shorter key with --message-key")
        .coded(codes::record_too_large);
  }
  if (is_for_eventuate_ && !channels_.contains(record.topic)) check_channel(record.topic);
}

void ExchangePublisher::check_channel(std::string_view name) {
  if (name.starts_with("amq.")) throw unroutable("the row's destination is one of RabbitMQ's own exchanges");
  try {
    need_exchange(connection_, std::string(name), true);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::usage) throw;
    throw unroutable(error.cause(), error.fix());
  }
  if (channels_.size() >= max_channels) channels_.clear();
  channels_.emplace(name);
}

void ExchangePublisher::send(const Record& record, std::string_view id) {
  throw_refusal();
  headers_.clear();
  if (record.key) headers_.push_back(header_of("key", record.key, record.key_form == Record::Form::binary));
  for (const auto& [name, value] : record.headers)
    headers_.push_back(header_of(name == "key" ? "header.key" : name, value));
  amqp_basic_properties_t properties{};
  properties._flags = AMQP_BASIC_HEADERS_FLAG | AMQP_BASIC_DELIVERY_MODE_FLAG | AMQP_BASIC_MESSAGE_ID_FLAG |
                      (record.value ? AMQP_BASIC_CONTENT_TYPE_FLAG : AMQP_BASIC_TYPE_FLAG) |
                      (record.timestamp_ms > 0 ? AMQP_BASIC_TIMESTAMP_FLAG : 0);
  properties.headers = {static_cast<int>(headers_.size()), headers_.data()};
  properties.delivery_mode = AMQP_DELIVERY_PERSISTENT;
  properties.message_id = bytes_of(id);
  properties.content_type = bytes_of(content_type(record.value_form));
  properties.type = bytes_of("tombstone");
  properties.timestamp = static_cast<std::uint64_t>(record.timestamp_ms / 1000);
  amqp_basic_publish_t method{.exchange = bytes_of(is_for_eventuate_ ? record.topic : exchange_),
                              .routing_key = bytes_of(is_for_eventuate_ ? record.key.value_or("") : record.topic),
                              .mandatory = needs_queue_ ? 1 : 0};
  connection_.publish(method, properties, record.value.value_or(""));
  ++sent_;
  largest_bytes_ = std::max(confirmed_ + 1 == sent_ ? 0 : largest_bytes_, record.value.value_or("").size());
  while (connection_.unsent_bytes() >= max_unsent_bytes)
    connection_.exchange(BrokerSocket::wait_step, "room for messages");
}

void ExchangePublisher::flush(const Progress& /*changed*/) { flushed_ = sent_; }

bool ExchangePublisher::is_flushed(std::chrono::milliseconds wait) {
  while (confirmed_ < flushed_ && connection_.exchange(wait, "confirms")) wait = {};
  // A message comes back before its confirm, which must not be taken for that of the next.
  if (confirmed_ < flushed_) return false;
  throw_refusal();
  return true;
}

bool ExchangePublisher::is_full() const { return sent_ - flushed_ >= full_messages; }

void ExchangePublisher::ping() {
  amqp_basic_qos_t question{};
  connection_.ask(AMQP_BASIC_QOS_METHOD, &question);
}

void ExchangePublisher::throw_refusal() {
  if (const std::optional<Error> refusal = std::exchange(refusal_, std::nullopt)) throw Error(*refusal);
}

void ExchangePublisher::confirm(std::uint64_t number, bool with_earlier) {
  if (with_earlier) confirmed_ = std::max(confirmed_, number);
  confirmed_early_.insert(number);
  for (auto first = confirmed_early_.begin(); first != confirmed_early_.end() && *first <= confirmed_ + 1;
       first = confirmed_early_.erase(first)) {
    confirmed_ = std::max(confirmed_, *first);
  }
}

void ExchangePublisher::hear(const amqp_method_t& method) {
  if (method.id == AMQP_BASIC_ACK_METHOD) {
    const auto& ack = *static_cast<const amqp_basic_ack_t*>(method.decoded);
    confirm(ack.delivery_tag, ack.multiple != 0);
  } else if (method.id == AMQP_BASIC_NACK_METHOD) {
    const auto& nack = *static_cast<const amqp_basic_nack_t*>(method.decoded);
    confirm(nack.delivery_tag, nack.multiple != 0);
    refusal_ = Error(ErrorKind::transient,
                     connection_.address().server() + " has refused a message, since a queue is full or has failed");
  } else if (method.id == AMQP_BASIC_RETURN_METHOD && !refusal_) {
    const auto& returned = *static_cast<const amqp_basic_return_t*>(method.decoded);
    // Eventuate's routing key is the row's key.
    const std::string key =
        is_for_eventuate_ ? "" : fmt::format(" with the routing key {}", text_of(returned.routing_key));
    refusal_ =
        unroutable(fmt::format("no queue takes the messages of the exchange {}{}", text_of(returned.exchange), key),
                   "Bind a queue to it, or have such messages dropped with --allow-unrouted");
  } else if (method.id == AMQP_CHANNEL_CLOSE_METHOD) {
    refusal_ = error_of(*static_cast<const amqp_channel_close_t*>(method.decoded));
    sent_ = flushed_ = confirmed_ = 0;
    confirmed_early_.clear();
  }
}

Error ExchangePublisher::error_of(const amqp_channel_close_t& close) const {
  const std::string_view text = text_of(close.reply_text);
  if (close.reply_code == AMQP_PRECONDITION_FAILED && text.find("message size") != std::string_view::npos)
    return too_large(largest_bytes_, "what RabbitMQ takes", "Raise its max_message_size");
  const std::string cause = fmt::format("{} says: {}", connection_.address().server(), text);
  if (close.reply_code != AMQP_ACCESS_REFUSED) return {ErrorKind::transient, cause};
  const char* const fix = "Give the user the right to write to it, with rabbitmqctl set_permissions";
  return is_for_eventuate_ ? unroutable(cause, fix) : Error(ErrorKind::usage, cause, fix);
}

}  // namespace detoast::rabbitmq
