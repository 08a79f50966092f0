#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace detoast {

/// Lines made from the start of a broken one, shortest first. Each ends after a member and has its brackets closed, so
/// that one of them may be valid and show the record's key. There are few of them, and they are short.
std::vector<std::string> salvaged_starts(std::string_view line);

}  // namespace detoast
