#pragma once

#include "connectors/iceberg/format/metadata.h"

namespace detoast::iceberg {

/// What finds a table's rows: its key or, without one, a hash of all of a row's values.
struct RowKey {
  /// The fields with these ids. One that the table no longer has is left out.
  RowKey(const TableMetadata& table, const std::vector<int>& ids, bool unique);

  /// Appends the key of a row that has just those fields. Unique keys compare as their values do.
  void append(std::string& out, Row values) const;
  /// The values in a unique key.
  std::vector<std::string> split(std::string_view key) const;
  /// Differs for two that give a row different keys.
  std::string signature() const;

  Fields fields;
  bool is_unique;
};

}  // namespace detoast::iceberg
