#include "connectors/activemq/transaction_publisher.h"

#include <proton/codec.h>

#include <utility>

#include "processor/base/bytes.h"

namespace detoast::activemq {
namespace {

// The broker holds a transaction in its memory, and stalls one that is larger than a destination's limit.
constexpr std::size_t max_transaction_messages = 500;
constexpr std::size_t max_transaction_bytes = std::size_t{512} << 10U;
// It ends a connection that is silent for 30 s, as ours is while the pipeline waits for its source.
constexpr std::chrono::seconds max_silence{10};
// It stores a group's name with a length of two bytes.
constexpr std::size_t max_key_bytes = 16'384;

}  // namespace

TransactionPublisher::TransactionPublisher(const BrokerAddress& address, const SinkSetup& setup)
    : address_(address),
      stop_(setup.stop),
      destinations_(setup.arguments, setup.plan.is_for_eventuate),
      connection_(std::in_place, address, setup.stop) {}

template <class Call>
void TransactionPublisher::use_connection(const Call& call) {
  try {
    if (!connection_ || (messages_ == 0 && std::chrono::steady_clock::now() - used_at_ > max_silence))
      connection_.emplace(address_, stop_);
    call(*connection_);
    used_at_ = std::chrono::steady_clock::now();
  } catch (const Error& error) {
    connection_.reset();
    messages_ = 0;
    // The broker's reason is lost if it closes the connection in the middle of a message.
    if (std::exchange(bytes_, 0) < 2 * max_transaction_bytes || error.kind() != ErrorKind::transient) throw;
    throw error.reworded(error.kind(), error.cause(),
                         "If this lasts, a large message may be over the wireFormat.maxFrameSize of its connector");
  }
}

const std::string& TransactionPublisher::address_of(std::string_view topic) {
  if (topic != topic_) destination_ = destinations_.address_of(topic);
  topic_ = topic;
  return destination_;
}

void TransactionPublisher::check(const Record& record) {
  address_of(record.topic);
  if (record.key.value_or("").size() <= max_key_bytes) return;
  throw Error(ErrorKind::input, "a message's key is over the 16384 bytes that a group in ActiveMQ may have",
              "Choose a shorter key with --message-key")
      .coded(codes::record_too_large);
}

void TransactionPublisher::fill_message(const Record& record, std::string_view id) {
  pn_message_t* const message = message_.get();
  pn_message_clear(message);
  pn_message_set_durable(message, true);
  pn_message_set_address(message, address_of(record.topic).c_str());
  const auto now_ms = std::chrono::system_clock::now().time_since_epoch() / std::chrono::milliseconds(1);
  pn_message_set_creation_time(message, record.timestamp_ms > 0 ? record.timestamp_ms : now_ms);
  pn_data_t* const properties = pn_message_properties(message);
  pn_data_put_map(properties);
  pn_data_enter(properties);
  const auto add = [&](std::string_view name, std::optional<std::string_view> value) {
    pn_data_put_string(properties, bytes_of(name));
    value ? pn_data_put_string(properties, bytes_of(*value)) : pn_data_put_null(properties);
  };
  // STOMP's consumers cannot acknowledge a message that has AMQP's own id, and do not see its group.
  add("message_id", id);
  if (record.key) {
    group_.clear();
    record.key_form == Record::Form::binary ? append_base64(group_, *record.key) : void(group_ = *record.key);
    pn_message_set_group_id(message, group_.c_str());
    add("key", group_);
  }
  for (const auto& [name, value] : record.headers)
    name == "key" || name == "message_id" ? add("header." + std::string(name), value) : add(name, value);
  if (!record.value) pn_message_set_subject(message, "tombstone");
  const bool is_binary = record.value_form == Record::Form::binary;
  pn_message_set_inferred(message, is_binary);
  (is_binary ? pn_data_put_binary : pn_data_put_string)(pn_message_body(message), bytes_of(record.value.value_or("")));
}

void TransactionPublisher::send(const Record& record, std::string_view id) {
  fill_message(record, id);
  const std::size_t size = size_of(record);
  bytes_ += size;
  use_connection([&](Connection& connection) { connection.send(message_.get(), size); });
  // It would keep the room.
  if (size > max_transaction_bytes) message_ = new_message();
  if (++messages_ >= max_transaction_messages || bytes_ >= max_transaction_bytes) flush({});
}

void TransactionPublisher::flush(const Progress& /*changed*/) {
  if (messages_ > 0) use_connection([](Connection& connection) { connection.commit(); });
  messages_ = bytes_ = 0;
}

void TransactionPublisher::ping() {
  use_connection([](Connection& connection) { connection.ping(); });
}

}  // namespace detoast::activemq
