#pragma once

#include <functional>
#include <string>
#include <vector>

#include "processor/model/table_schema.h"

namespace detoast {

/// A key as SQL would take its parts between quotes, except that a binary one is its bytes.
using PlainKey = std::vector<std::string>;

/// Some keys of a sink's table, in that table's own order.
struct KeyPage {
  /// Empty once there are no more.
  std::vector<PlainKey> keys;
  /// Where the next page starts. The first starts at an empty one.
  std::vector<std::string> place;
};

/// Reads the page at a place, once all that the sink was given has been written. It is called between batches.
using ReadSinkKeys =
    std::function<KeyPage(const TableIdentity& table, const std::vector<std::string>& place, std::size_t max_keys)>;

}  // namespace detoast
