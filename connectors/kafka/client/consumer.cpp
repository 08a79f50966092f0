#include "connectors/kafka/client/consumer.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "connectors/kafka/client/handles.h"
#include "detoast/error.h"

namespace detoast::kafka {
namespace {

constexpr std::size_t mebibyte = std::size_t{1} << 20U;
// What librdkafka needs for a queued record besides its bytes.
constexpr std::size_t record_overhead_bytes = 512;

/// Before 2.2 a full queue stops the fetching for a second, unless the fetch threads are woken.
bool has_queue_backoff() { return rd_kafka_version() >= 0x020200FF; }

Properties consumer_defaults(const ConsumerOptions& options) {
  Properties properties = Consumer::fetch_limits(options.queue_bytes);
  // The fetch that fills the queue goes beyond this, by several times its size if it is compressed.
  properties["queued.max.messages.kbytes"] = std::to_string(options.queue_bytes / 2 / 1024);
  properties.insert({{"group.id", options.group},
                     {"enable.auto.commit", "false"},
                     {"enable.auto.offset.store", "false"},
                     {"enable.partition.eof", "true"},
                     {"auto.offset.reset", "error"},
                     {"isolation.level", options.reads_aborted ? "read_uncommitted" : "read_committed"},
                     {"fetch.error.backoff.ms", "50"}});
  if (has_queue_backoff()) properties["fetch.queue.backoff.ms"] = "5";
  if (options.is_brief) properties["fetch.wait.max.ms"] = "10";
  if (options.member.empty()) return properties;
  properties.insert({{"group.instance.id", options.member},
                     {"partition.assignment.strategy", "roundrobin"},
                     {"session.timeout.ms", "10000"},
                     {"heartbeat.interval.ms", "500"},
                     // A partition that is resumed waits for the fetch in flight.
                     {"fetch.wait.max.ms", "100"}});
  return properties;
}

void on_rebalance(rd_kafka_t* client, rd_kafka_resp_err_t event, rd_kafka_topic_partition_list_t* list, void* opaque) {
  Inbox& inbox = *static_cast<Inbox*>(opaque);
  inbox.rebalance = event;
  inbox.assignment.clear();
  if (event == RD_KAFKA_RESP_ERR__ASSIGN_PARTITIONS) {
    for (const auto& entry : entries(*list)) inbox.assignment.push_back({entry.topic, entry.partition});
  }
  rd_kafka_yield(client);
}

// librdkafka hides transaction markers, but they move a partition's position, and a record moves that only after this
// call. So a position that has come up to the record by itself has passed a marker.
rd_kafka_resp_err_t on_consume(rd_kafka_t* client, rd_kafka_message_t* message, void* /*opaque*/) {
  auto& last = static_cast<Inbox*>(rd_kafka_opaque(client))->consumed;
  const bool is_next =
      message->rkt == last.topic && message->partition == last.partition && message->offset == last.offset + 1;
  last = {message->rkt, message->partition, message->offset};
  if (is_next || message->err != 0 || message->rkt == nullptr) return RD_KAFKA_RESP_ERR_NO_ERROR;
  const PartitionList list = make_list(std::array{Partition{rd_kafka_topic_name(message->rkt), message->partition}});
  last.follows_marker = rd_kafka_position(client, list.get()) == 0 && list->elems[0].offset == message->offset;
  return RD_KAFKA_RESP_ERR_NO_ERROR;
}

void add_callbacks(rd_kafka_conf_t* conf) {
  rd_kafka_conf_set_rebalance_cb(conf, on_rebalance);
  const auto on_new = [](rd_kafka_t* client, const rd_kafka_conf_t*, void*, char*, std::size_t) {
    return rd_kafka_interceptor_add_on_consume(client, "detoast", on_consume, nullptr);
  };
  rd_kafka_conf_interceptor_add_on_new(conf, "detoast", on_new, nullptr);
}

std::optional<std::string_view> view(const void* bytes, std::size_t size) {
  if (bytes == nullptr) return std::nullopt;
  return std::string_view(static_cast<const char*>(bytes), size);
}

}  // namespace

std::int64_t Message::timestamp_ms() const { return rd_kafka_message_timestamp(handle.get(), nullptr); }

bool Message::has_append_time() const {
  rd_kafka_timestamp_type_t type = RD_KAFKA_TIMESTAMP_NOT_AVAILABLE;
  rd_kafka_message_timestamp(handle.get(), &type);
  return type == RD_KAFKA_TIMESTAMP_LOG_APPEND_TIME;
}

Headers Message::take_headers() const {
  rd_kafka_headers_t* list = nullptr;
  const rd_kafka_resp_err_t code = rd_kafka_message_detach_headers(handle.get(), &list);
  if (code == RD_KAFKA_RESP_ERR_NO_ERROR || code == RD_KAFKA_RESP_ERR__NOENT) return Headers(list);
  throw Error(ErrorKind::failed, fmt::format("cannot read the headers of {} partition {} offset {}: {}", topic,
                                             partition, offset, rd_kafka_err2str(code)));
}

Properties Consumer::fetch_limits(std::size_t queue_bytes) {
  const std::size_t fetch_bytes = std::clamp(queue_bytes / 4, mebibyte, 16 * mebibyte);
  return {{"queued.max.messages.kbytes", std::to_string(queue_bytes / 1024)},
          {"queued.min.messages", std::to_string(queue_bytes / record_overhead_bytes)},
          {"fetch.max.bytes", std::to_string(fetch_bytes)}};
}

Consumer::Consumer(const Access& access, const ConsumerOptions& options)
    : Client(access, Role::consumer, consumer_defaults(options), add_callbacks) {
  rd_kafka_poll_set_consumer(handle());
}

// A rebalance that is left unanswered would hold up the client's end.
Consumer::~Consumer() { rd_kafka_assign(handle(), nullptr); }

std::optional<Message> Consumer::poll(std::chrono::milliseconds wait) {
  if (inbox().rebalance) return std::nullopt;
  Owned<rd_kafka_message_t> raw(rd_kafka_consumer_poll(handle(), 0));
  if (!raw) keep_fetching(true);
  if (!raw && wait.count() > 0 && !inbox().rebalance) {
    raw.reset(rd_kafka_consumer_poll(handle(), static_cast<int>(wait.count())));
  }
  if (!raw) {
    if (inbox().last_code == RD_KAFKA_RESP_ERR__FATAL) fail("read from Kafka", RD_KAFKA_RESP_ERR__FATAL);
    return std::nullopt;
  }
  const std::string_view topic = raw->rkt != nullptr ? rd_kafka_topic_name(raw->rkt) : "Kafka";
  const bool is_end = raw->err == RD_KAFKA_RESP_ERR__PARTITION_EOF;
  if (raw->err != 0 && !is_end) fail(fmt::format("read from {}", topic), raw->err, rd_kafka_message_errstr(raw.get()));
  Message message{.topic = topic, .partition = raw->partition, .offset = raw->offset, .is_end = is_end};
  if (!is_end) {
    message.follows_marker = inbox().consumed.follows_marker;
    message.key = view(raw->key, raw->key_len);
    message.value = view(raw->payload, raw->len);
    taken_bytes_ += raw->len + record_overhead_bytes;
    keep_fetching(false);
  }
  message.handle = std::move(raw);
  return message;
}

// Setting the credentials, to what they are, is the one call that wakes the fetch threads and does nothing else.
void Consumer::keep_fetching(bool ran_dry) {
  if (taken_bytes_ < (ran_dry ? 1 : mebibyte) || has_queue_backoff()) return;
  taken_bytes_ = 0;
  const auto setting = [&](const char* name) {
    const auto found = access().properties.find(name);
    return found == access().properties.end() ? "" : found->second.c_str();
  };
  const Owned<rd_kafka_error_t> ignored(
      rd_kafka_sasl_set_credentials(handle(), setting("sasl.username"), setting("sasl.password")));
}

std::int64_t Consumer::known_end(const Partition& partition) const {
  std::int64_t start = -1;
  std::int64_t end = -1;
  rd_kafka_get_watermark_offsets(handle(), partition.topic.c_str(), partition.number, &start, &end);
  return end;
}

void Consumer::assign(std::span<const Offset> offsets) {
  check("start to read", rd_kafka_assign(handle(), make_list(offsets).get()));
}

void Consumer::set_paused(const Partition& partition, bool paused) {
  const PartitionList list = make_list(std::span(&partition, 1));
  const std::string action = (paused ? "pause " : "resume ") + to_string(partition);
  check(action, (paused ? rd_kafka_pause_partitions : rd_kafka_resume_partitions)(handle(), list.get()));
  check(action, list->elems[0].err);
}

void Consumer::subscribe(const std::vector<std::string>& topics) {
  std::vector<Partition> whole;
  whole.reserve(topics.size());
  for (const std::string& topic : topics) whole.push_back({topic, RD_KAFKA_PARTITION_UA});
  check("join the group",
        topics.empty() ? rd_kafka_unsubscribe(handle()) : rd_kafka_subscribe(handle(), make_list(whole).get()));
}

std::optional<Rebalance> Consumer::take_rebalance() {
  const std::optional<rd_kafka_resp_err_t> event = std::exchange(inbox().rebalance, std::nullopt);
  if (!event) return std::nullopt;
  if (*event == RD_KAFKA_RESP_ERR__ASSIGN_PARTITIONS) return Rebalance{Rebalance::Kind::assigned, inbox().assignment};
  const bool lost = *event != RD_KAFKA_RESP_ERR__REVOKE_PARTITIONS || rd_kafka_assignment_lost(handle()) != 0;
  return Rebalance{lost ? Rebalance::Kind::lost : Rebalance::Kind::revoked};
}

void Consumer::release() { check("give up the partitions", rd_kafka_assign(handle(), nullptr)); }

Generation Consumer::generation() const {
  Owned<rd_kafka_consumer_group_metadata_t> generation(rd_kafka_consumer_group_metadata(handle()));
  if (!generation) fail("read the group's generation", RD_KAFKA_RESP_ERR__UNKNOWN_GROUP);
  return generation;
}

}  // namespace detoast::kafka
