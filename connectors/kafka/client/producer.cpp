#include "connectors/kafka/client/producer.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "connectors/kafka/client/handles.h"
#include "detoast/error.h"

namespace detoast::kafka {
namespace {

using Clock = std::chrono::steady_clock;

// The header of a batch, and that of its one record.
constexpr std::size_t framing_bytes = 100;

Properties producer_defaults(const std::string& id, std::size_t batch_bytes) {
  return {{"transactional.id", id},
          // Readers of the output wait this long behind a dead instance's transaction.
          {"transaction.timeout.ms", "20000"},
          {"compression.codec", "lz4"},
          {"partitioner", "murmur2_random"},
          // A flush cuts it short.
          {"linger.ms", "50"},
          {"batch.size", std::to_string(batch_bytes)},
          // Longer values are compressed from where they are.
          {"message.copy.max.bytes", "2048"},
          {"message.max.bytes", "1000000000"},
          {"queue.buffering.max.kbytes", "2097151"},
          {"queue.buffering.max.messages", "10000000"}};
}

std::size_t size_of(std::span<const std::string_view> pieces) {
  std::size_t bytes = 0;
  for (const std::string_view piece : pieces) bytes += piece.size();
  return bytes;
}

void on_delivery(rd_kafka_t* /*client*/, const rd_kafka_message_t* message, void* opaque) {
  Inbox& inbox = *static_cast<Inbox*>(opaque);
  if (const auto found = inbox.undelivered_bytes.find({message->rkt, message->partition});
      found != inbox.undelivered_bytes.end()) {
    found->second -= std::min(found->second, message->key_len + message->len);
  }
  auto* const end = static_cast<std::int64_t*>(message->_private);
  const bool lacks_offset = end != nullptr && message->offset < 0;
  if (message->err == 0 && !lacks_offset) {
    if (end != nullptr && inbox.tracks_deliveries) *end = std::max(*end, message->offset + 1);
  } else if (inbox.delivery_code == 0 || inbox.delivery_code == RD_KAFKA_RESP_ERR__PURGE_QUEUE) {
    inbox.delivery_code = message->err != 0 ? message->err : RD_KAFKA_RESP_ERR__NO_OFFSET;
    inbox.undelivered_to = to_string({rd_kafka_topic_name(message->rkt), message->partition});
  }
}

}  // namespace

Producer::Producer(const Access& access, const std::string& id, std::size_t batch_bytes)
    : Client(access, Role::producer, producer_defaults(id, batch_bytes),
             [](rd_kafka_conf_t* conf) { rd_kafka_conf_set_dr_msg_cb(conf, on_delivery); }),
      batch_bytes_(batch_bytes) {
  transact("start a transactional producer", [&] {
    access.stop.check();
    return rd_kafka_init_transactions(handle(), slice_ms);
  });
}

Producer::~Producer() {
  inbox().tracks_deliveries = false;
  if (!is_in_transaction_) return;
  // Without the flush, an abort soon after the first record is fatal.
  rd_kafka_flush(handle(), 2 * slice_ms);
  const Owned<rd_kafka_error_t> ignored(rd_kafka_abort_transaction(handle(), 2 * slice_ms));
}

rd_kafka_topic_t* Producer::topic(const Destination& destination) {
  Owned<rd_kafka_topic_t>& known = topics_[destination.topic];
  if (known) return known.get();
  rd_kafka_topic_conf_t* conf = rd_kafka_default_topic_conf_dup(handle());
  if (!destination.compress) rd_kafka_topic_conf_set(conf, "compression.codec", "none", nullptr, 0);
  known.reset(rd_kafka_topic_new(handle(), destination.topic.c_str(), conf));
  if (known) return known.get();
  throw Error(ErrorKind::usage,
              fmt::format("cannot write to {}: {}", destination.topic, rd_kafka_err2str(rd_kafka_last_error())),
              "Check the settings given with -X and -F");
}

void Producer::begin() {
  if (is_in_transaction_) return;
  transact("begin a transaction", [&] { return rd_kafka_begin_transaction(handle()); });
  is_in_transaction_ = true;
}

std::size_t Producer::check_record(const Destination& destination, const Outgoing& record) {
  const std::size_t bytes = framing_bytes + record.key.value_or("").size() + size_of(record.value) +
                            (record.headers != nullptr ? record.headers->size_bytes() : 0);
  if (bytes > destination.max_bytes) {
    throw Error(ErrorKind::input,
                fmt::format("a record of {} bytes is too large for {}, which takes {}", bytes, destination.topic,
                            destination.max_bytes),
                "Raise that topic's max.message.bytes");
  }
  if (destination.needs_key && !record.key) {
    throw Error(ErrorKind::input, fmt::format("the record has no key, and {} is compacted", destination.topic),
                "Set that topic's cleanup.policy to delete");
  }
  return bytes;
}

void Producer::send(const Destination& destination, const Outgoing& record) {
  check_record(destination, record);
  const std::size_t value_bytes = size_of(record.value);
  const std::string_view key = record.key.value_or("");
  begin();
  rd_kafka_topic_t* const target = topic(destination);
  if (record.partition >= 0) {
    std::size_t& undelivered = inbox().undelivered_bytes[{target, record.partition}];
    const std::size_t bytes = key.size() + value_bytes;
    await_full_batches(undelivered, batch_bytes_ * 19 / 10 - std::min(bytes, batch_bytes_));
    undelivered += bytes;
  }

  char* value = nullptr;
  if (!record.value.empty()) {
    char* end = value = static_cast<char*>(rd_kafka_mem_malloc(nullptr, value_bytes + 1));
    for (const std::string_view piece : record.value) end += piece.copy(end, piece.size());
  }
  // librdkafka takes only a null pointer for a null key, and copies the bytes.
  char* const key_bytes = record.key ? const_cast<char*>(key.empty() ? "" : key.data()) : nullptr;
  const std::array<rd_kafka_vu_t, 8> parts{{
      {RD_KAFKA_VTYPE_RKT, {.rkt = target}},
      {RD_KAFKA_VTYPE_PARTITION, {.i32 = record.partition}},
      {RD_KAFKA_VTYPE_MSGFLAGS, {.i = RD_KAFKA_MSG_F_FREE}},
      {RD_KAFKA_VTYPE_KEY, {.mem = {key_bytes, key.size()}}},
      {RD_KAFKA_VTYPE_VALUE, {.mem = {value, value_bytes}}},
      {RD_KAFKA_VTYPE_TIMESTAMP, {.i64 = record.timestamp_ms}},
      {RD_KAFKA_VTYPE_OPAQUE, {.ptr = record.end}},
      {RD_KAFKA_VTYPE_HEADERS, {.headers = record.headers != nullptr ? record.headers->get() : nullptr}},
  }};
  if (const Owned<rd_kafka_error_t> error(rd_kafka_produceva(handle(), parts.data(), parts.size())); error) {
    rd_kafka_mem_free(nullptr, value);
    // The record that spoilt the transaction says more than this one.
    flush();
    fail("write to " + destination.topic, rd_kafka_error_code(error.get()), rd_kafka_error_string(error.get()));
  }
  if (record.headers != nullptr) record.headers->release();
}

// librdkafka has one batch of a partition in flight, and spins for as long as a second is ready behind it. So that one
// is kept short of full. A record is given up when its transaction times out, so this and flush() end.
void Producer::await_full_batches(const std::size_t& undelivered_bytes, std::size_t allowed_bytes) {
  while (undelivered_bytes > std::max(batch_bytes_, allowed_bytes) && inbox().delivery_code == 0) {
    if (rd_kafka_poll(handle(), slice_ms) == 0) check_fatal();
  }
}

void Producer::check_fatal() const {
  if (rd_kafka_fatal_error(handle(), nullptr, 0) != 0) fail("write to Kafka", RD_KAFKA_RESP_ERR__FATAL);
}

void Producer::flush() {
  for (const auto& [partition, bytes] : inbox().undelivered_bytes) await_full_batches(bytes, 0);
  while (rd_kafka_flush(handle(), slice_ms) != 0 && inbox().delivery_code == 0) check_fatal();
  if (inbox().delivery_code != 0) fail("write to " + inbox().undelivered_to, inbox().delivery_code);
}

void Producer::commit(std::span<const Offset> offsets, const Generation& generation) {
  begin();
  // Offsets that are sent before the records are out wait for a retry.
  flush();
  const PartitionList list = make_list(offsets);
  transact("commit the offsets", [&] {
    return rd_kafka_send_offsets_to_transaction(handle(), list.get(), generation.get(),
                                                static_cast<int>(patience.count()));
  });
  commit();
}

void Producer::commit() {
  flush();
  transact("commit a transaction",
           [&] { return rd_kafka_commit_transaction(handle(), static_cast<int>(patience.count())); });
  is_in_transaction_ = false;
}

void Producer::transact(std::string_view action, const std::function<rd_kafka_error_t*()>& call) {
  const Clock::time_point deadline = Clock::now() + patience * 3 / 2;
  while (const Owned<rd_kafka_error_t> error{call()}) {
    serve();
    if (rd_kafka_error_is_retriable(error.get()) == 0 || Clock::now() > deadline) {
      fail(action, rd_kafka_error_code(error.get()), rd_kafka_error_string(error.get()));
    }
  }
}

}  // namespace detoast::kafka
