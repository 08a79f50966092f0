#include "connectors/kafka/client/client.h"

#include <fmt/core.h>

#include <array>
#include <future>
#include <map>
#include <thread>

#include "connectors/kafka/client/handles.h"
#include "connectors/kafka/client/remedies.h"
#include "connectors/kafka/client/tokens.h"
#include "detoast/error.h"
#include "processor/base/codes.h"
#include "processor/base/log.h"

namespace detoast::kafka {
namespace {

using Clock = std::chrono::steady_clock;

void on_error(rd_kafka_t* /*client*/, int code, const char* reason, void* opaque) {
  Inbox& inbox = *static_cast<Inbox*>(opaque);
  ++inbox.error_count;
  // It follows the error that says why.
  if (code == RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN) return;
  inbox.last_code = static_cast<rd_kafka_resp_err_t>(code);
  inbox.last_error = reason;
  if (code == RD_KAFKA_RESP_ERR__AUTHENTICATION && inbox.tokens != nullptr) inbox.tokens->forget();
  // librdkafka takes a broker that is silent from the start for one of before 0.10.
  const std::string_view text = reason;
  if (text.find("ApiVersionRequest failed: Local: Timed out") != std::string_view::npos ||
      text.find("timed out in state APIVERSION") != std::string_view::npos) {
    inbox.last_code = RD_KAFKA_RESP_ERR__TIMED_OUT;
    inbox.last_error = fmt::format("{} accepts connections, but does not answer", text.substr(0, text.find(": ")));
  }
}

void on_token_due(rd_kafka_t* client, const char* /*config*/, void* opaque) try {
  Tokens& tokens = *static_cast<Inbox*>(opaque)->tokens;
  const Token token = tokens.get();
  std::vector<const char*> extensions;
  for (const std::string& part : tokens.extensions()) extensions.push_back(part.c_str());
  const std::int64_t expiry_ms = token.expires_at.time_since_epoch() / std::chrono::milliseconds(1);
  // Its reason may quote the token.
  if (rd_kafka_oauthbearer_set_token(client, token.value.c_str(), expiry_ms, token.principal.c_str(), extensions.data(),
                                     extensions.size(), nullptr, 0) != 0) {
    throw Error(ErrorKind::usage, "librdkafka refuses the token or sasl.oauthbearer.extensions");
  }
} catch (const std::exception& error) {
  log::warn(fmt::format("cannot renew the token for Kafka: {}", error.what()), {codes::login_refused});
  rd_kafka_oauthbearer_set_token_failure(client, error.what());
}

void on_debug_line(const rd_kafka_t* client, int /*level*/, const char* facility, const char* line) {
  log::info(fmt::format("{} {}: {}", client != nullptr ? rd_kafka_name(client) : "librdkafka", facility, line));
}

}  // namespace

Client::Client(const Access& access, Role role, const Properties& defaults,
               const std::function<void(rd_kafka_conf_t*)>& add_callbacks)
    : access_(access), inbox_(std::make_shared<Inbox>()) {
  Properties properties = access.properties;
  properties.insert(defaults.begin(), defaults.end());
  properties.insert({{"client.id", "detoast"},
                     {"allow.auto.create.topics", "false"},
                     {"retry.backoff.ms", "10"},
                     {"reconnect.backoff.max.ms", "1000"},
                     {"topic.metadata.refresh.fast.interval.ms", "50"},
                     {"socket.keepalive.enable", "true"},
                     {"socket.nagle.disable", "true"}});
  Owned<rd_kafka_conf_t> conf(rd_kafka_conf_new());
  inbox_->tokens = Tokens::of(properties);
  if (inbox_->tokens != nullptr) {
    std::erase_if(properties, [](const auto& entry) { return is_token_setting(entry.first); });
    rd_kafka_conf_set_oauthbearer_token_refresh_cb(conf.get(), on_token_due);
    rd_kafka_conf_enable_sasl_queue(conf.get(), 1);
  }
  for (const auto& [name, value] : properties) {
    if (rd_kafka_conf_set(conf.get(), name.c_str(), value.c_str(), nullptr, 0) != RD_KAFKA_CONF_OK) {
      throw Error(ErrorKind::usage, fmt::format("librdkafka {} refuses the setting {}", rd_kafka_version_str(), name));
    }
  }
  rd_kafka_conf_set_opaque(conf.get(), inbox_.get());
  rd_kafka_conf_set_error_cb(conf.get(), on_error);
  rd_kafka_conf_set_log_cb(conf.get(), properties.contains("debug") ? on_debug_line : nullptr);
  if (add_callbacks) add_callbacks(conf.get());

  std::array<char, 512> reason{};
  rd_kafka_conf_t* given = conf.release();
  handle_ =
      rd_kafka_new(role == Role::producer ? RD_KAFKA_PRODUCER : RD_KAFKA_CONSUMER, given, reason.data(), reason.size());
  if (handle_ != nullptr && inbox_->tokens != nullptr) {
    const Owned<rd_kafka_error_t> ignored(rd_kafka_sasl_background_callbacks_enable(handle_));
  }
  if (handle_ != nullptr) return;
  conf.reset(given);
  throw Error(ErrorKind::usage, fmt::format("cannot make a Kafka client: {}", reason.data()),
              "Check the settings given with -X and -F");
}

// Destroying can hang after a lost partition or a deleted topic, so it gets a thread and a deadline. A static member
// does not leave its group, so there is nothing to close.
Client::~Client() {
  std::packaged_task<void()> destroy(
      [client = handle_, kept = inbox_] { rd_kafka_destroy_flags(client, RD_KAFKA_DESTROY_F_NO_CONSUMER_CLOSE); });
  const std::future<void> done = destroy.get_future();
  std::thread(std::move(destroy)).detach();
  done.wait_for(std::chrono::seconds(2));
}

void Client::serve() { rd_kafka_poll(handle_, 0); }

void Client::fail(std::string_view action, int code, std::string_view detail) const {
  std::array<char, 512> fatal{};
  if (const int cause = rd_kafka_fatal_error(handle_, fatal.data(), fatal.size()); cause != 0) {
    code = cause;
    detail = fatal.data();
  }
  std::string cause = fmt::format("cannot {}: {}", action,
                                  detail.empty() ? rd_kafka_err2str(static_cast<rd_kafka_resp_err_t>(code)) : detail);
  if (const std::optional<Remedy> remedy = remedy_for(code))
    throw Error(remedy->kind, cause, remedy->fix).coded(remedy->code);
  const bool has_reason = code < 0 && !inbox_->last_error.empty();
  cause += fmt::format(" ({}{}{})", title(), has_reason ? "; last error: " : "", has_reason ? inbox_->last_error : "");
  const bool is_timeout = code == RD_KAFKA_RESP_ERR__TIMED_OUT || code == RD_KAFKA_RESP_ERR__MSG_TIMED_OUT;
  throw Error(ErrorKind::transient, cause).coded(is_timeout ? codes::server_silent : nullptr);
}

std::string Client::title() const {
  return fmt::format("Kafka at {:.200}", access_.properties.at("bootstrap.servers"));
}

void Client::persist(std::string_view action, const std::function<int()>& attempt) {
  const Clock::time_point deadline = Clock::now() + patience;
  for (;;) {
    const int code = attempt();
    serve();
    if (code == 0) return;
    if (remedy_for(code) || rd_kafka_fatal_error(handle_, nullptr, 0) != 0 || Clock::now() > deadline) {
      fail(action, code);
    }
    access_.stop.sleep(std::chrono::milliseconds(20));
  }
}

std::vector<std::int64_t> Client::list_offsets(std::span<const Partition> partitions, std::int64_t which) {
  if (partitions.empty()) return {};
  std::map<Partition, std::int64_t> found;
  persist("list the offsets of " + partitions.front().topic, [&] {
    const PartitionList list = make_list(partitions, which);
    if (const int code = rd_kafka_offsets_for_times(handle_, list.get(), 4 * slice_ms); code != 0) return code;
    for (const rd_kafka_topic_partition_t& entry : entries(*list)) {
      if (entry.err != 0) return static_cast<int>(entry.err);
      // Only a timestamp may have no offset.
      if (entry.offset < 0 && which < 0) return static_cast<int>(RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE);
      found[{entry.topic, entry.partition}] = entry.offset;
    }
    return 0;
  });
  std::vector<std::int64_t> offsets;
  offsets.reserve(partitions.size());
  for (const Partition& partition : partitions) offsets.push_back(found.at(partition));
  return offsets;
}

std::vector<std::int64_t> Client::starts(std::span<const Partition> partitions) {
  return list_offsets(partitions, RD_KAFKA_OFFSET_BEGINNING);
}

std::vector<std::int64_t> Client::ends(std::span<const Partition> partitions) {
  return list_offsets(partitions, RD_KAFKA_OFFSET_END);
}

std::optional<std::int64_t> Client::first_since(const Partition& partition, std::int64_t timestamp_ms) {
  const std::int64_t offset = list_offsets({&partition, 1}, timestamp_ms).at(0);
  return offset < 0 ? std::nullopt : std::optional(offset);
}

std::optional<std::vector<Offset>> Client::committed(std::span<const Partition> partitions,
                                                     std::chrono::milliseconds wait) {
  std::vector<Offset> offsets;
  if (partitions.empty()) return offsets;
  const PartitionList list = make_list(partitions);
  int code = rd_kafka_committed(handle_, list.get(), static_cast<int>(wait.count()));
  std::map<Partition, const rd_kafka_topic_partition_t*> found;
  for (const rd_kafka_topic_partition_t& entry : entries(*list)) {
    if (code == 0) code = entry.err;
    found[{entry.topic, entry.partition}] = &entry;
  }
  if (remedy_for(code)) fail("read the group's offsets", code);
  if (code != 0) return std::nullopt;
  for (const Partition& partition : partitions) {
    const rd_kafka_topic_partition_t& entry = *found.at(partition);
    const std::string_view metadata(static_cast<const char*>(entry.metadata), entry.metadata_size);
    offsets.push_back({partition, entry.offset, std::string(metadata)});
  }
  return offsets;
}

bool Client::is_fenced() const {
  const rd_kafka_resp_err_t code = rd_kafka_fatal_error(handle_, nullptr, 0);
  return code == RD_KAFKA_RESP_ERR__FENCED || code == RD_KAFKA_RESP_ERR_PRODUCER_FENCED ||
         code == RD_KAFKA_RESP_ERR_FENCED_INSTANCE_ID;
}

std::uint64_t Client::outages() const { return inbox_->error_count; }

}  // namespace detoast::kafka
