#pragma once

#include <string>

#include "detoast/error.h"

namespace detoast {

/// A store failed for a lack of descriptors, memory, rights or the like. That says nothing about what it holds.
class StoreUnavailable : public Error {
 public:
  StoreUnavailable(const std::string& cause, const std::string& fix) : Error(ErrorKind::failed, cause, fix) {}
};

}  // namespace detoast
