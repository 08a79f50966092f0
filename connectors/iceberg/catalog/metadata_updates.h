// What a REST catalog does to metadata, for a folder, which has none.
#pragma once

#include "connectors/iceberg/catalog/catalog.h"

namespace detoast::iceberg {

Json first_metadata(const std::string& location, const NewTable& table);

bool meets_requirements(const Json& metadata, const TableUpdate& update);

/// `own_url` is the file that the metadata was read from. Returns the URLs of the earlier files that are no longer
/// wanted.
std::vector<std::string> apply_update(Json& metadata, const std::string& own_url, const TableUpdate& update);

}  // namespace detoast::iceberg
