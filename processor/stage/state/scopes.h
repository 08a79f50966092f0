#pragma once

#include <string>
#include <vector>

#include "processor/model/store.h"

namespace detoast {

/// The scopes, other than the empty one, that the store has entries of.
std::vector<std::string> stored_scopes(Store& store);

}  // namespace detoast
