#pragma once

#include <optional>

#include "connectors/kit/options/table_choice.h"

namespace detoast::cli {

/// Reads a capture's configuration again, for its tables.
class TableReload {
 public:
  /// `given` must outlive it.
  explicit TableReload(const Arguments& given);

  /// Nothing, with a warning, if the configuration is unfit or more than the tables has changed: a new table must not
  /// be sent without the mask that came with it. Nothing too if the tables have been the same all along.
  std::optional<TableChoice> read();

 private:
  const Arguments& given_;
  ConnectorSettings connector_;
  bool has_changed_ = false;
};

}  // namespace detoast::cli
