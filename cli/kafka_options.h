#pragma once

#include "cli/arguments.h"
#include "connectors/kafka/properties.h"
#include "detoast/error.h"

namespace detoast::cli {

inline constexpr Option kafka_property_option{"kafka-property",        "NAME=VALUE", "a librdkafka setting", nullptr,
                                              Option::Count::repeated, 'X'};
inline constexpr Option kafka_config_option{
    "kafka-config", "FILE", "librdkafka settings, in kcat's format", nullptr, Option::Count::optional, 'F'};

/// The settings of -F and -X, with `brokers` as bootstrap.servers unless that is empty. Throws `missing` if there are
/// none either way.
kafka::Properties kafka_properties(const Arguments& arguments, const std::string& brokers, const Error& missing);

}  // namespace detoast::cli
