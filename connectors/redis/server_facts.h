#pragma once

#include "connectors/kit/findings.h"
#include "connectors/redis/connection.h"

namespace detoast::redis {

/// What a server's settings mean for a pipeline. Hosted servers and ACLs often hide them.
struct ServerFacts {
  /// Throws ErrorKind::usage for a node of a cluster, and ErrorKind::transient for a replica.
  explicit ServerFacts(Connection& connection);

  /// The longest field that it takes.
  std::size_t max_field_bytes = std::size_t{512} << 20U;
  /// Whether it keeps what it has acknowledged.
  Findings durability;
};

}  // namespace detoast::redis
