#pragma once

#include <functional>
#include <optional>
#include <string>

#include "connectors/postgres/client/connection.h"

namespace detoast::postgres {

/// The source is a standby where a primary is needed. That is an outage, since it may be about to be promoted.
ServerError standby_error(const std::string& why, const std::string& fix = {});

/// The one connection that lookups and catalog checks share. It is opened when first needed, and again after close().
class LazyConnection {
 public:
  using Connect = std::function<Connection()>;

  explicit LazyConnection(Connect connect) : connect_(std::move(connect)) {}
  /// To a primary.
  LazyConnection(std::string dsn, const StopFlag& stop);

  Connection& get() { return connection_ ? *connection_ : connection_.emplace(connect_()); }
  void close() { connection_.reset(); }

 private:
  Connect connect_;
  std::optional<Connection> connection_;
};

}  // namespace detoast::postgres
