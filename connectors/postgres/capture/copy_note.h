#pragma once

#include <string>

#include "connectors/postgres/capture/drift.h"
#include "processor/model/position.h"

namespace detoast::postgres {

/// What a table sink keeps for the source about one table, so that it commits with the rows.
struct CopyNote {
  /// The table's id follows.
  static constexpr std::string_view prefix = "evidence ";

  static CopyNote parse(std::string_view bytes);
  std::string serialize() const;

  DriftEvidence evidence;
  /// The digest of the schema that the sink was last told of.
  std::string announced_hash;
  /// For a table without a key: its snapshot had the transactions that commit before this.
  Lsn skips_before{};
};

}  // namespace detoast::postgres
