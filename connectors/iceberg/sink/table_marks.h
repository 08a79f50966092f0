#pragma once

// What detoast keeps in a table's metadata. docs/state-format.md describes it.

#include <algorithm>
#include <sstream>

#include "connectors/iceberg/format/metadata.h"

namespace detoast::iceberg {

inline constexpr const char* pipeline_property = "detoast.pipeline";
inline constexpr const char* progress_property = "detoast.progress-table";
inline constexpr const char* commit_property = "detoast.commit";
inline constexpr const char* snapshot_property = "detoast.snapshot-sequence";
inline constexpr const char* sequence_property = "detoast.sequence";
inline constexpr const char* mode_property = "detoast.mode";
/// For a key that Iceberg does not take as its identifier fields, such as a float.
inline constexpr const char* key_property = "detoast.key-field-ids";

inline bool is_history(const TableMetadata& table) { return table.property(mode_property) == "history"; }

/// Empty if the table has no key.
inline std::vector<int> key_ids_of(const TableMetadata& table) {
  std::vector<int> ids = table.identifier_ids;
  std::ranges::sort(ids);
  std::istringstream listed(ids.empty() ? table.property(key_property) : "");
  for (int id = 0; listed >> id;) ids.push_back(id);
  return ids;
}

/// The columns that a history has besides the source's. The first four are in the order of RowWrite's values.
inline const Fields& history_fields() {
  static const Fields fields{{0, "_operation", {Primitive::string}, true},
                             {0, "_position", {Primitive::string}},
                             {0, "_committed_at", {Primitive::timestamptz}},
                             {0, "_looked_up", {Primitive::string}},
                             {0, "_sequence", {Primitive::int64}, true}};
  return fields;
}

}  // namespace detoast::iceberg
