#pragma once

#include <cstdint>
#include <cstdlib>
#include <string_view>

#include "detoast/error.h"

namespace detoast {

/// Each target defines it. An Error is a fine answer to any input; anything else that goes wrong is a finding.
void fuzz(std::string_view input);

inline void require(bool holds) {
  if (!holds) std::abort();
}

/// Returns false if `work` refuses its input.
template <class Work>
bool accepts(const Work& work) {
  try {
    work();
  } catch (const Error&) {
    return false;
  }
  return true;
}

}  // namespace detoast

extern "C" __attribute__((used)) inline int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  detoast::accepts([&] { detoast::fuzz({reinterpret_cast<const char*>(bytes), size}); });
  return 0;
}
