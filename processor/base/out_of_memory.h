#pragma once

#include <string>

#include "detoast/error.h"
#include "processor/base/codes.h"

namespace detoast {

/// `place` says where it happened, and may be empty.
inline Error out_of_memory_error(const std::string& place) {
  return Error(ErrorKind::failed, "the system has no more memory for detoast" + (place.empty() ? "" : ", at " + place),
               "Nothing is lost. Allow it --memory plus three times the largest row, or leave that row's large column "
               "out with --exclude-column")
      .coded(codes::out_of_memory);
}

}  // namespace detoast
