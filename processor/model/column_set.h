#pragma once

#include <set>
#include <string>
#include <string_view>

namespace detoast {

/// Some of a table's columns, or all.
struct ColumnSet {
  bool empty() const { return !all && names.empty(); }
  bool contains(std::string_view name) const { return all || names.contains(name); }
  void add(const ColumnSet& other) {
    all |= other.all;
    names.insert(other.names.begin(), other.names.end());
  }

  bool all = false;
  std::set<std::string, std::less<>> names;
};

}  // namespace detoast
