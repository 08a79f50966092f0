#pragma once

#include <memory>

#include "connectors/kit/connector.h"

namespace detoast {

/// What --connector and --source add to a pipeline that reads Debezium's records.
class DebeziumInput {
 public:
  /// Connects to the source, if there is one, and warns of what the options and the connector leave open. Rules that
  /// it cannot check are left to the `loop`.
  DebeziumInput(const Connectors& connectors, const Arguments& arguments, const DecoderOptions& options,
                LoopOptions& loop, const StopFlag& stop);

  /// Null without --source; the lookup also with --no-lookup.
  SourceDatabase* database() { return database_.get(); }
  Catalog* catalog() { return database_ ? &database_->catalog() : nullptr; }
  Lookup* lookup() { return database_ && looks_up_ ? &database_->lookup() : nullptr; }

 private:
  std::unique_ptr<SourceDatabase> database_;
  bool looks_up_;
};

}  // namespace detoast
