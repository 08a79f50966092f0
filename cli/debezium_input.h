#pragma once

#include <optional>

#include "cli/pipeline.h"
#include "connectors/postgres/debezium/source_catalog.h"
#include "connectors/postgres/source_lookup.h"

namespace detoast::cli {

/// What --connector and --source add to a pipeline that reads Debezium's records.
class DebeziumInput {
 public:
  /// Connects to the source, if there is one, and warns of what the options and the connector leave open. Rules that
  /// it cannot check are left to the `loop`.
  DebeziumInput(const Arguments& arguments, const DecoderOptions& options, LoopOptions& loop, const StopFlag& stop);

  /// Null without --source; the lookup also with --no-lookup.
  postgres::SourceCatalog* catalog() { return catalog_ ? &*catalog_ : nullptr; }
  Lookup* lookup() { return lookup_ ? &*lookup_ : nullptr; }

 private:
  std::optional<postgres::SourceCatalog> catalog_;
  std::optional<postgres::SourceLookup> lookup_;
};

}  // namespace detoast::cli
