#pragma once

// What commands print on stdout for people.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace detoast {

/// Rows in aligned columns. Control characters in cells are escaped.
std::string format_table(std::vector<std::vector<std::string>> rows);

/// Such as "1.5 MiB".
std::string size_text(std::uint64_t bytes);

/// Writes all of it, or throws.
void print(std::string_view text);

}  // namespace detoast
