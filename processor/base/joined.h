#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace detoast {

/// The texts that `show` gives for the items, with `separator` between them.
template <class Items, class Show = std::identity>
std::string joined(const Items& items, std::string_view separator, Show show = {}) {
  std::string text;
  bool is_first = true;
  for (const auto& item : items) {
    text.append(is_first ? "" : separator).append(std::invoke(show, item));
    is_first = false;
  }
  return text;
}

}  // namespace detoast
