#pragma once

// What commands print on stdout for people.

#include <string>
#include <string_view>
#include <vector>

namespace detoast::cli {

/// Rows in aligned columns. Control characters in cells are escaped.
std::string format_table(std::vector<std::vector<std::string>> rows);

/// Writes all of it, or throws.
void print(std::string_view text);

}  // namespace detoast::cli
