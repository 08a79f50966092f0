#pragma once

#include "connectors/kit/tables/copy_record.h"
#include "connectors/kit/tables/sink_database.h"
#include "connectors/kit/verify/source_rows.h"

namespace detoast {

/// As the user wrote them.
struct VerifiedTables {
  std::vector<std::string> tables, excluded_tables, mappings;
};

/// A table to compare.
struct VerifiedTable {
  QualifiedName source, target;
  /// The pipeline that copies it; absent if the sink knows of none.
  std::optional<SinkPipeline> pipeline;
  /// That is a capture of this source, so the source can tell how far it has come.
  bool is_captured = false;
  /// The columns that the pipeline copies; empty if that is not known.
  Shape columns;
  /// The pipeline has yet to read some of its rows.
  bool is_being_read = false;
  /// A capture of another source writes to the same table.
  bool is_shared = false;
};

/// Without a choice, the tables are those that pipelines copy from this source into this sink.
std::vector<VerifiedTable> plan_verification(SourceRows& source, SinkDatabase& sink, const VerifiedTables& choice);

}  // namespace detoast
