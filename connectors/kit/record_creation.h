#pragma once

#include <functional>
#include <string>

namespace detoast {

/// Told of what is about to be made outside the state folder, as an entry of its ledger.
using RecordCreation = std::function<void(const std::string&)>;

}  // namespace detoast
