#pragma once

#include <functional>

#include "connectors/iceberg/catalog/catalog.h"

namespace detoast::iceberg {

struct Expired {
  std::size_t snapshots = 0, files = 0;
};

/// Removes the snapshots for which `is_old` is true, unless a branch or a tag names them, and then the files that only
/// those had. It leaves a table alone whose property gc.enabled is false, and any file that is outside the table's
/// folders.
Expired expire_snapshots(Catalog& catalog, const QualifiedName& name,
                         const std::function<bool(const Snapshot&)>& is_old);

}  // namespace detoast::iceberg
