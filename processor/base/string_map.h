#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <unordered_map>

namespace detoast {

/// Lets a map with string keys be searched by a view.
struct StringHash {
  using is_transparent = void;
  std::size_t operator()(std::string_view text) const { return std::hash<std::string_view>{}(text); }
};
template <class Value>
using StringMap = std::unordered_map<std::string, Value, StringHash, std::equal_to<>>;
/// An entry's node and bucket, and the allocator's overhead for the node and two strings.
inline constexpr std::size_t entry_overhead_bytes = 144;

}  // namespace detoast
