#include "connectors/kafka/client/remedies.h"

#include <fmt/core.h>

#include "connectors/kafka/client/handles.h"
#include "processor/base/codes.h"

namespace detoast::kafka {

std::optional<Remedy> remedy_for(int code) {
  switch (code) {
    case RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED:
    case RD_KAFKA_RESP_ERR_CLUSTER_AUTHORIZATION_FAILED:
      return Remedy{ErrorKind::usage,
                    "Allow Read and DescribeConfigs on the input, and Create, Write, Read and DescribeConfigs on the "
                    "output and on topics that start with detoast-internal."};
    case RD_KAFKA_RESP_ERR_GROUP_AUTHORIZATION_FAILED:
      return Remedy{ErrorKind::usage, "Allow Read on the group"};
    case RD_KAFKA_RESP_ERR_TRANSACTIONAL_ID_AUTHORIZATION_FAILED:
      return Remedy{ErrorKind::usage, "Allow Write on transactional ids that start with detoast-"};
    case RD_KAFKA_RESP_ERR_INVALID_TRANSACTION_TIMEOUT:
      return Remedy{ErrorKind::usage, "Set -X transaction.timeout.ms to a time that the brokers allow"};
    case RD_KAFKA_RESP_ERR_INVALID_SESSION_TIMEOUT:
      return Remedy{ErrorKind::usage, "Set -X session.timeout.ms to a time that the brokers allow"};
    case RD_KAFKA_RESP_ERR_INCONSISTENT_GROUP_PROTOCOL:
    case RD_KAFKA_RESP_ERR_INVALID_GROUP_ID:
      return Remedy{ErrorKind::usage, "Give --group a name that no other program uses"};
    case RD_KAFKA_RESP_ERR_TOPIC_EXCEPTION:
      return Remedy{ErrorKind::usage,
                    "A topic's name has at most 249 characters, and may not differ from another only by . and _"};
    case RD_KAFKA_RESP_ERR_POLICY_VIOLATION:
    case RD_KAFKA_RESP_ERR_INVALID_CONFIG:
    case RD_KAFKA_RESP_ERR_INVALID_PARTITIONS:
      return Remedy{ErrorKind::usage, "Create the topic yourself, with settings that the cluster allows",
                    codes::topic_refused};
    case RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE:
    case RD_KAFKA_RESP_ERR_RECORD_LIST_TOO_LARGE:
      return Remedy{ErrorKind::failed, "Raise the topic's max.message.bytes and segment.bytes, then start again",
                    codes::record_too_large};
    case RD_KAFKA_RESP_ERR_INVALID_TIMESTAMP:
      return Remedy{ErrorKind::failed,
                    "Raise the topic's message.timestamp.before.max.ms and .after.max.ms, then start again"};
    case RD_KAFKA_RESP_ERR_INVALID_RECORD:
      return Remedy{ErrorKind::failed, "Check the topic's cleanup.policy and validation, then start again"};
    case RD_KAFKA_RESP_ERR_OFFSET_METADATA_TOO_LARGE:
      return Remedy{ErrorKind::usage, "Raise the brokers' offset.metadata.max.bytes to its default, 4096"};
    case RD_KAFKA_RESP_ERR__BAD_COMPRESSION:
    case RD_KAFKA_RESP_ERR__NOT_IMPLEMENTED:
    case RD_KAFKA_RESP_ERR_UNSUPPORTED_COMPRESSION_TYPE:
      return Remedy{ErrorKind::failed, "Check that librdkafka and the brokers support the topic's compression"};
    default:
      return std::nullopt;
  }
}

std::string connection_fix(int code, const Properties& properties) {
  if (code == RD_KAFKA_RESP_ERR__SSL) return "Check security.protocol, ssl.ca.location and the client's certificate";
  if (code == RD_KAFKA_RESP_ERR__TIMED_OUT) return "Check that the brokers are not frozen or overloaded";
  if (code != RD_KAFKA_RESP_ERR__AUTHENTICATION)
    return "Check the address in --brokers or --sink, and security.protocol in -X or -F";
  constexpr int fixed_scram = 0x020601FF;
  const auto mechanism = properties.find("sasl.mechanism");
  if (mechanism != properties.end() && mechanism->second.starts_with("SCRAM") && rd_kafka_version() < fixed_scram) {
    return fmt::format(
        "This librdkafka, {}, is too old for SCRAM on Kafka 4, which refuses it even with the right password. Use "
        "librdkafka 2.6.1 or later, or PLAIN over TLS",
        rd_kafka_version_str());
  }
  if (mechanism != properties.end() && mechanism->second == "OAUTHBEARER")
    return "Check the token's issuer, audience and scope, and sasl.oauthbearer.extensions, against what the brokers "
           "expect";
  return "Check sasl.mechanism, sasl.username and sasl.password";
}

}  // namespace detoast::kafka
