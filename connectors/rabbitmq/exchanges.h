#pragma once

#include "connectors/kit/options/arguments.h"
#include "connectors/rabbitmq/connection.h"

namespace detoast::rabbitmq {

/// The longest name, routing key or message id.
inline constexpr std::size_t max_name_bytes = 255;

/// That of --exchange. Throws ErrorKind::usage if it is unfit.
std::string exchange_name(const Arguments& arguments);

bool has_exchange(Connection& connection, const std::string& name);
/// Declares it unless it exists. Eventuate's consumers declare a fanout exchange that is not durable, and fail on any
/// other. Throws ErrorKind::usage if the broker refuses.
void need_exchange(Connection& connection, const std::string& name, bool is_for_eventuate);

}  // namespace detoast::rabbitmq
