#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "processor/model/position.h"

namespace detoast::kafka {

/// The create that a partition waits at.
struct Wait {
  std::int64_t commit_time_us = 0;
  Lsn lsn{};
  /// The hand-off that it needs.
  std::string handoff;

  auto operator<=>(const Wait&) const = default;
};

/// What a group knows about a partition besides its offset. It is the committed offset's metadata, so it changes in the
/// same transaction. docs/state-format.md describes its text.
struct Bookmark {
  /// Returns nothing for text that detoast did not write. Throws if a newer detoast did.
  static std::optional<Bookmark> parse(std::string_view text);
  std::string text() const;

  /// Names one unbroken history of the state. A local copy from another is of no use.
  std::uint64_t lineage = 0;
  /// How many partitions the input has.
  std::int32_t partitions = 0;
  /// The state is what the changelog holds from its start up to, but without, its end.
  std::int64_t changelog_start = 0;
  std::int64_t changelog_end = 0;
  /// The partition's hand-offs lie before this offset of the shared topic.
  std::int64_t handoffs_end = 0;
  /// The forget requests before this offset of the shared topic have been carried out.
  std::int64_t forgets_end = 0;
  std::optional<Wait> wait;
};

}  // namespace detoast::kafka
