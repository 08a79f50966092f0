#pragma once

#include <functional>
#include <string>

namespace detoast {

/// Told of what is about to be made outside the state folder, as an entry of its ledger.
using WillMake = std::function<void(const std::string&)>;

inline constexpr const char* no_note = "this state has no note of having made it";

/// Something that a teardown has found.
struct Removal {
  /// Such as "the slot detoast".
  std::string what;
  /// Empty if it stays.
  std::function<void()> remove;
  std::string why_it_stays;
};

}  // namespace detoast
