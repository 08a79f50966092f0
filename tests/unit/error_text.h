#pragma once

#include <string>

#include "detoast/error.h"

namespace detoast {

/// The message of the Error that `work` throws; empty if it throws none.
template <class Work>
std::string error_of(const Work& work) {
  try {
    work();
  } catch (const Error& error) {
    return error.what();
  }
  return {};
}

}  // namespace detoast
