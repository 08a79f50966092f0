#pragma once

#include <optional>
#include <string>

#include "connectors/kafka/client/properties.h"
#include "detoast/error.h"

namespace detoast::kafka {

struct Remedy {
  ErrorKind kind;
  const char* fix;
  /// Null for that of the kind.
  const char* code = nullptr;
};

/// What an operator must do about one of librdkafka's error codes; nothing if new clients may get past it.
std::optional<Remedy> remedy_for(int code);

/// What to check when no broker accepts a connection. `code` is that of the last failure.
std::string connection_fix(int code, const Properties& properties);

}  // namespace detoast::kafka
