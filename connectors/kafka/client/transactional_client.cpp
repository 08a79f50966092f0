#include "connectors/kafka/client/transactional_client.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <thread>
#include <utility>

#include "connectors/kafka/client/handles.h"
#include "detoast/error.h"

namespace detoast::kafka {
namespace {

constexpr std::size_t remembered_answers = 8;
// The coordinator writes a transaction's markers after it has answered, and refuses the next transaction until then.
// librdkafka tries again only after 20 ms.
constexpr std::chrono::milliseconds markers_time{4};

Properties producer_defaults(const std::string& id) {
  return {{"transactional.id", id},
          // Readers of the output wait this long behind a dead instance's transaction.
          {"transaction.timeout.ms", "20000"},
          {"compression.codec", "lz4"},
          // The Producer makes the batches. These keep librdkafka from sending a part of one before the flush.
          {"linger.ms", "50"},
          {"batch.size", std::to_string(max_batch_bytes)},
          {"batch.num.messages", "1000000"},
          // Longer values are compressed from where they are.
          {"message.copy.max.bytes", "2048"},
          {"message.max.bytes", "1000000000"},
          {"queue.buffering.max.kbytes", "2097151"},
          {"queue.buffering.max.messages", "10000000"}};
}

void on_delivery(rd_kafka_t* client, const rd_kafka_message_t* message, void* opaque) {
  Inbox& inbox = *static_cast<Inbox*>(opaque);
  if (!inbox.tracks_deliveries) return;
  if (message->err != 0 && (inbox.delivery_code == 0 || inbox.delivery_code == RD_KAFKA_RESP_ERR__PURGE_QUEUE)) {
    inbox.delivery_code = message->err;
    inbox.undelivered_to = to_string({rd_kafka_topic_name(message->rkt), message->partition});
  }
  PartitionQueue& queue = *static_cast<PartitionQueue*>(message->_private);
  if (--queue.undelivered_records > 0) return;
  queue.end = message->offset < 0 ? -1 : message->offset + 1;
  rd_kafka_yield(client);
}

void on_throttle(rd_kafka_t* /*client*/, const char* /*broker*/, std::int32_t /*id*/, int throttle_ms, void* opaque) {
  int& longest_ms = static_cast<Inbox*>(opaque)->throttle_ms;
  longest_ms = std::max(longest_ms, throttle_ms);
}

}  // namespace

void QueuedRecord::Free::operator()(char* memory) const { rd_kafka_mem_free(nullptr, memory); }

TransactionalClient::TransactionalClient(const Access& access, const std::string& id)
    : Client(access, Role::producer, producer_defaults(id), [](rd_kafka_conf_t* conf) {
        rd_kafka_conf_set_dr_msg_cb(conf, on_delivery);
        rd_kafka_conf_set_throttle_cb(conf, on_throttle);
      }) {
  transact("start a transactional producer", [&] {
    access.stop.check();
    return rd_kafka_init_transactions(handle(), slice_ms);
  });
}

TransactionalClient::~TransactionalClient() {
  inbox().tracks_deliveries = false;
  if (!is_in_transaction_) return;
  // Without the flush, an abort soon after the first record is fatal.
  rd_kafka_flush(handle(), 2 * slice_ms);
  const Owned<rd_kafka_error_t> ignored(rd_kafka_abort_transaction(handle(), 2 * slice_ms));
}

std::int64_t TransactionalClient::setting(const char* name) const {
  std::array<char, 32> text{};
  std::size_t size = text.size();
  rd_kafka_conf_get(rd_kafka_conf(handle()), name, text.data(), &size);
  return std::strtoll(text.data(), nullptr, 10);
}

rd_kafka_topic_t* TransactionalClient::open(const Destination& destination) {
  rd_kafka_topic_conf_t* conf = rd_kafka_default_topic_conf_dup(handle());
  if (!destination.compress) rd_kafka_topic_conf_set(conf, "compression.codec", "none", nullptr, 0);
  if (rd_kafka_topic_t* topic = rd_kafka_topic_new(handle(), destination.topic.c_str(), conf))
    return topics_.emplace_back(topic).get();
  throw Error(ErrorKind::usage,
              fmt::format("cannot write to {}: {}", destination.topic, rd_kafka_err2str(rd_kafka_last_error())),
              "Check the settings given with -X and -F");
}

std::map<std::string, std::int32_t> TransactionalClient::count_partitions() {
  std::map<std::string, std::int32_t> counts;
  const rd_kafka_metadata_t* answer = nullptr;
  if (rd_kafka_metadata(handle(), 0, nullptr, &answer, 2 * slice_ms) != 0) return counts;
  const Owned<const rd_kafka_metadata_t> metadata(answer);
  for (const auto& topic : std::span(metadata->topics, static_cast<std::size_t>(metadata->topic_cnt))) {
    if (topic.partition_cnt > 0) counts[topic.topic] = topic.partition_cnt;
  }
  return counts;
}

void TransactionalClient::begin() {
  if (is_in_transaction_) return;
  std::this_thread::sleep_until(committed_at_ + markers_time);
  transact("begin a transaction", [&] { return rd_kafka_begin_transaction(handle()); });
  is_in_transaction_ = true;
  began_at_ = std::chrono::steady_clock::now();
}

std::chrono::steady_clock::duration TransactionalClient::transaction_age() const {
  return is_in_transaction_ ? std::chrono::steady_clock::now() - began_at_ : std::chrono::seconds(0);
}

std::chrono::milliseconds TransactionalClient::take_throttle() {
  return std::chrono::milliseconds(std::exchange(inbox().throttle_ms, 0));
}

void TransactionalClient::produce(QueuedRecord& record) {
  begin();
  PartitionQueue& queue = *record.queue;
  // librdkafka takes only a null pointer for a null key or value. It copies the key, and frees the value.
  const auto part = [](rd_kafka_vtype_t type, std::optional<std::string_view> bytes) {
    return rd_kafka_vu_t{type,
                         {.mem = {bytes ? const_cast<char*>(bytes->data()) : nullptr, bytes.value_or("").size()}}};
  };
  const std::array<rd_kafka_vu_t, 8> parts{{
      {RD_KAFKA_VTYPE_RKT, {.rkt = queue.topic}},
      {RD_KAFKA_VTYPE_PARTITION, {.i32 = queue.partition}},
      {RD_KAFKA_VTYPE_MSGFLAGS, {.i = RD_KAFKA_MSG_F_FREE}},
      part(RD_KAFKA_VTYPE_KEY, record.key),
      part(RD_KAFKA_VTYPE_VALUE, record.value),
      {RD_KAFKA_VTYPE_TIMESTAMP, {.i64 = record.timestamp_ms}},
      {RD_KAFKA_VTYPE_OPAQUE, {.ptr = &queue}},
      {RD_KAFKA_VTYPE_HEADERS, {.headers = record.headers.get()}},
  }};
  if (const Owned<rd_kafka_error_t> error(rd_kafka_produceva(handle(), parts.data(), parts.size())); error) {
    // The record that spoilt the transaction says more than this one.
    rd_kafka_flush(handle(), slice_ms);
    check_deliveries();
    fail(fmt::format("write to {}", rd_kafka_topic_name(queue.topic)), rd_kafka_error_code(error.get()),
         rd_kafka_error_string(error.get()));
  }
  ++queue.undelivered_records;
  record.headers.release();
  if (record.value) std::ignore = record.bytes.release();
}

// A record is given up when its transaction times out, so no batch is waited for without end.
void TransactionalClient::await_delivery(std::chrono::milliseconds wait) {
  rd_kafka_flush(handle(), static_cast<int>(wait.count()));
  check_deliveries();
  if (rd_kafka_fatal_error(handle(), nullptr, 0) != 0) fail("write to Kafka", RD_KAFKA_RESP_ERR__FATAL);
}

void TransactionalClient::check_deliveries() const {
  if (inbox().delivery_code != 0) fail("write to " + inbox().undelivered_to, inbox().delivery_code);
}

void TransactionalClient::commit(std::span<const Offset> offsets, const Generation& generation) {
  begin();
  const int wait_ms = static_cast<int>(patience.count());
  if (!offsets.empty()) {
    const PartitionList list = make_list(offsets);
    transact("commit the offsets",
             [&] { return rd_kafka_send_offsets_to_transaction(handle(), list.get(), generation.get(), wait_ms); });
  }
  const auto asked_at = std::chrono::steady_clock::now();
  transact("commit a transaction", [&] { return rd_kafka_commit_transaction(handle(), wait_ms); });
  is_in_transaction_ = false;
  committed_at_ = std::chrono::steady_clock::now();
  recent_answer_times_.push_back(std::chrono::ceil<std::chrono::microseconds>(committed_at_ - asked_at));
  if (recent_answer_times_.size() > remembered_answers) recent_answer_times_.pop_front();
  answer_time_ = std::ranges::min(recent_answer_times_);
}

void TransactionalClient::transact(std::string_view action, const std::function<rd_kafka_error_t*()>& call) {
  const auto deadline = std::chrono::steady_clock::now() + patience * 3 / 2;
  while (const Owned<rd_kafka_error_t> error{call()}) {
    serve();
    if (rd_kafka_error_is_retriable(error.get()) == 0 || std::chrono::steady_clock::now() > deadline) {
      fail(action, rd_kafka_error_code(error.get()), rd_kafka_error_string(error.get()));
    }
  }
}

}  // namespace detoast::kafka
