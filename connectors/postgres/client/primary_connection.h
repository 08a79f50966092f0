#pragma once

#include <optional>
#include <string>

#include "connectors/postgres/client/connection.h"

namespace detoast::postgres {

/// The one connection that lookups and catalog checks share. It is opened when first needed, and again after close().
class PrimaryConnection {
 public:
  PrimaryConnection(std::string dsn, const StopFlag& stop, bool takes_any_bytes = false)
      : dsn_(std::move(dsn)), stop_(stop), takes_any_bytes_(takes_any_bytes) {}

  /// Throws ErrorKind::usage for a standby.
  Connection& get();
  void close() { connection_.reset(); }

 private:
  std::string dsn_;
  const StopFlag& stop_;
  bool takes_any_bytes_;
  std::optional<Connection> connection_;
};

}  // namespace detoast::postgres
