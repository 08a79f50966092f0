#include "processor/base/random_token.h"

#include <fmt/core.h>

#include <random>

namespace detoast {

std::string random_token() {
  std::random_device random;
  return fmt::format("{:08x}{:08x}{:08x}", random(), random(), random());
}

}  // namespace detoast
