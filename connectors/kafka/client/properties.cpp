#include "connectors/kafka/client/properties.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "connectors/kafka/client/handles.h"
#include "connectors/kafka/client/tokens.h"
#include "detoast/error.h"

namespace detoast::kafka {
namespace {

struct Reserved {
  std::string_view name;
  /// The one value that may be given, since it is ours; empty if there is none.
  std::string_view allowed;
  std::string_view reason;
};

constexpr std::string_view exactly_once = "exactly-once delivery depends on it";
constexpr std::string_view own_id = "it must stay the same across restarts, and fence an earlier run";
constexpr std::string_view own_limit = "detoast checks sizes against each topic's max.message.bytes";
constexpr std::string_view own_queue = "--memory bounds the queue";

constexpr std::array reserved{
    Reserved{"allow.auto.create.topics", "false", "detoast creates topics with the right settings"},
    Reserved{"auto.commit.enable", "false", exactly_once},
    Reserved{"auto.offset.reset", "error", "lost input would go unnoticed"},
    Reserved{"delivery.report.only.error", "false", exactly_once},
    Reserved{"enable.auto.commit", "false", exactly_once},
    Reserved{"enable.auto.offset.store", "false", exactly_once},
    Reserved{"enable.idempotence", "true", exactly_once},
    Reserved{"enable.partition.eof", "true", "it tells when a partition has been read to its end"},
    Reserved{"group.id", "", "--group names the group"},
    Reserved{"group.instance.id", "", own_id},
    Reserved{"group.protocol", "classic", "partitions must change hands all at once"},
    Reserved{"isolation.level", "read_committed", "aborted records would be read"},
    Reserved{"message.max.bytes", "", own_limit},
    Reserved{"offset.store.method", "broker", exactly_once},
    Reserved{"partition.assignment.strategy", "roundrobin", "partitions must change hands all at once"},
    Reserved{"queue.buffering.max.kbytes", "", own_queue},
    Reserved{"queue.buffering.max.messages", "", own_queue},
    Reserved{"queuing.strategy", "fifo", "records would change their order"},
    Reserved{"request.required.acks", "all", exactly_once},
    Reserved{"transactional.id", "", own_id},
};

std::string_view trim(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t\r"), text.size()));
  return text.substr(0, text.find_last_not_of(" \t\r") + 1);
}

std::string canonical_name(std::string_view name) {
  static const Properties aliases{
      {"acks", "request.required.acks"},
      {"compression.type", "compression.codec"},
      {"fetch.message.max.bytes", "max.partition.fetch.bytes"},
      {"metadata.broker.list", "bootstrap.servers"},
      {"queue.buffering.max.ms", "linger.ms"},
      {"sasl.mechanisms", "sasl.mechanism"},
      {"sasl.oauthbearer.client.credentials.client.id", "sasl.oauthbearer.client.id"},
      {"sasl.oauthbearer.client.credentials.client.secret", "sasl.oauthbearer.client.secret"}};
  // kcat takes a topic's settings with this prefix.
  constexpr std::string_view prefix = "topic.";
  if (name.starts_with(prefix) && !name.starts_with("topic.metadata.") && name != "topic.blacklist") {
    name.remove_prefix(prefix.size());
  }
  const auto alias = aliases.find(name);
  return alias == aliases.end() ? std::string(name) : alias->second;
}

/// `place` says where the setting stands. No message quotes its value, or a name that may be part of a password.
void add(Properties& properties, std::string_view setting, const std::string& place) {
  const std::size_t equals = setting.find('=');
  const std::string name = canonical_name(trim(setting.substr(0, equals)));
  if (equals == std::string_view::npos || name.empty() ||
      name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789._") != std::string::npos) {
    throw Error(ErrorKind::usage, place + " is not of the form NAME=VALUE", "Write it like security.protocol=SSL");
  }
  if (name.starts_with("kcat.") || name.starts_with("kafkacat.")) return;
  const std::string value(trim(setting.substr(equals + 1)));

  if (const auto* const rule = std::ranges::find(reserved, name, &Reserved::name); rule != reserved.end()) {
    if (!value.empty() && (value == rule->allowed || (rule->allowed == "all" && value == "-1"))) return;
    throw Error(ErrorKind::usage, fmt::format("{} sets {}, which detoast sets itself: {}", place, name, rule->reason),
                "Leave it out");
  }
  const Owned<rd_kafka_conf_t> conf(rd_kafka_conf_new());
  const rd_kafka_conf_res_t result = rd_kafka_conf_set(conf.get(), name.c_str(), value.c_str(), nullptr, 0);
  if (result != RD_KAFKA_CONF_OK && !is_token_setting(name)) {
    throw Error(ErrorKind::usage,
                fmt::format("{} sets {}, {} librdkafka {} does not take", place, name,
                            result == RD_KAFKA_CONF_UNKNOWN ? "which" : "in a way that", rd_kafka_version_str()),
                "Use the names and values that kcat -X dump and librdkafka's CONFIGURATION.md list, not Java's");
  }
  properties[name] = value;
}

}  // namespace

Properties read_properties(std::string_view file_text, const std::vector<std::string>& overrides) {
  Properties properties;
  if (file_text.starts_with("\xEF\xBB\xBF")) file_text.remove_prefix(3);
  for (int number = 1; !file_text.empty(); ++number) {
    const std::size_t end = std::min(file_text.find('\n'), file_text.size() - 1) + 1;
    const std::string_view line = trim(file_text.substr(0, file_text.find('\n')));
    file_text.remove_prefix(end);
    if (!line.empty() && !line.starts_with('#')) add(properties, line, fmt::format("line {} of the -F file", number));
  }
  for (const std::string& setting : overrides) add(properties, setting, "-X");
  return properties;
}

void refuse_above(const Properties& user, const Properties& limits, std::string_view reason) {
  const auto number = [](const std::string& text) { return std::strtoll(text.c_str(), nullptr, 0); };
  for (const auto& [name, limit] : limits) {
    const auto given = user.find(name);
    if (given == user.end() || number(given->second) <= number(limit)) continue;
    throw Error(ErrorKind::usage, fmt::format("{} may be at most {} here, since {}", name, limit, reason),
                "Lower it, or leave it out");
  }
}

}  // namespace detoast::kafka
