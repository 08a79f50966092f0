#pragma once

#include "connectors/kit/teardown.h"

namespace detoast::postgres {

/// The slot and the publication. Throws if nothing in the ledger is of the database in --source.
void find_source_removals(const std::string& slot, Teardown& teardown);

}  // namespace detoast::postgres
