#pragma once

#include "connectors/kafka/client/properties.h"
#include "connectors/kit/options/arguments.h"
#include "detoast/error.h"

namespace detoast::kafka {

inline constexpr Option kafka_property_option{"kafka-property",        "NAME=VALUE", "a librdkafka setting", nullptr,
                                              Option::Count::repeated, 'X'};
inline constexpr Option kafka_config_option{
    "kafka-config", "FILE", "librdkafka settings, in kcat's format", nullptr, Option::Count::optional, 'F'};
inline constexpr Option kafka_token_option{"kafka-token-command", "COMMAND", "prints a token for SASL's OAUTHBEARER"};

inline bool is_kafka_url(std::string_view sink) { return sink.starts_with("kafka://"); }
/// The list in a kafka:// URL. Throws ErrorKind::usage if it has more than that.
std::string brokers_in(const std::string& url);
Error unfit_kafka_url();

/// The settings of -F and -X, with `brokers` as bootstrap.servers unless that is empty. Throws `missing` if there are
/// none either way.
Properties kafka_properties(const Arguments& arguments, const std::string& brokers, const Error& missing);

}  // namespace detoast::kafka
