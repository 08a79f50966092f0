#include "formats/debezium/draft/debezium_mapping.h"

#include <array>

namespace detoast {

std::string_view snapshot_text(SnapshotPlace place) {
  static constexpr std::array<std::string_view, 7> texts{
      "false", "first", "first_in_data_collection", "true", "last_in_data_collection", "last", "incremental"};
  return texts.at(static_cast<std::size_t>(place));
}

}  // namespace detoast
