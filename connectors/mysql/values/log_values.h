#pragma once

#include "connectors/mysql/values/column_definition.h"

namespace detoast::mysql {

/// Neither the log nor the catalog says what the rows of an event mean.
class UnreadableRows : public Error {
 public:
  explicit UnreadableRows(const std::string& cause)
      : Error(ErrorKind::failed, cause, "Set binlog_row_metadata=FULL, so that the binlog describes its rows itself") {}
};

/// What it takes to read one column of the log's rows.
struct LogColumn {
  /// Takes one value, and returns it as a cell's bytes. They lie in the reader's or in `scratch`.
  std::string_view read(ByteReader& reader, std::string& scratch) const;

  WireType type{};
  /// As MappedColumn's.
  unsigned size = 0;
  ColumnDefinition definition;
  /// Null unless it holds texts.
  Charset* charset = nullptr;
  /// The labels are the catalog's, which has a question mark for each character beyond U+FFFF.
  bool has_catalog_labels = false;
};

}  // namespace detoast::mysql
