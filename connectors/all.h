#pragma once

#include "connectors/kit/connector.h"

namespace detoast {

/// Every connector that the program has.
const Connectors& all_connectors();

}  // namespace detoast
