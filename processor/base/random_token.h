#pragma once

#include <string>

namespace detoast {

/// Twenty-four random hexadecimal digits, which tell one writer or one run from all others.
std::string random_token();

}  // namespace detoast
