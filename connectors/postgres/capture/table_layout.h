#pragma once

#include <string>
#include <vector>

#include "connectors/postgres/client/catalog.h"
#include "connectors/postgres/client/types.h"
#include "processor/model/table_schema.h"

namespace detoast::postgres {

/// `today` is the column of that name in the catalog, if there is one.
ColumnSchema describe_column(const std::string& name, Oid oid, Type type, const CatalogColumn* today);

TableToday today_of(const CatalogTable& table, bool is_as_streamed);

/// A captured table's schema, with what only its source needs to know.
struct TableLayout : TableSchema {
  TableLayout();

  /// As describe_column().
  void add_column(const std::string& name, Oid oid, Type type, const CatalogColumn* listed);

  /// The columns whose values can come to print differently with no sign in the stream, as an enum's do.
  std::vector<std::size_t> changeable_types;
  /// The table has columns that are not in the stream.
  bool hides_columns = false;
  /// Every leaf has REPLICA IDENTITY FULL, so the NULLs of an old row are real.
  bool old_rows_are_whole = false;
};

}  // namespace detoast::postgres
