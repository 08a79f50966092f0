#include "connectors/kafka/relay/bookmark.h"

#include <fmt/core.h>

#include <sstream>

#include "detoast/error.h"
#include "processor/base/bytes.h"

namespace detoast::kafka {
namespace {

constexpr int bookmark_version = 1;
// Brokers take 4096 bytes of metadata.
constexpr std::size_t max_handoff_bytes = 1024;

}  // namespace

std::optional<Bookmark> Bookmark::parse(std::string_view text) {
  std::istringstream words{std::string(text)};
  std::string name;
  int found_version = 0;
  if (!(words >> name >> found_version) || name != "detoast") return std::nullopt;
  if (found_version > bookmark_version) {
    throw Error(ErrorKind::usage,
                fmt::format("the group's offsets have format version {}, which is newer than this detoast's {}",
                            found_version, bookmark_version),
                "Upgrade detoast");
  }
  Bookmark bookmark;
  if (!(words >> bookmark.lineage >> bookmark.partitions >> bookmark.changelog_start >> bookmark.changelog_end >>
        bookmark.handoffs_end >> bookmark.forgets_end)) {
    return std::nullopt;
  }
  Wait wait;
  if (std::uint64_t lsn = 0; words >> wait.commit_time_us >> lsn) {
    wait.lsn = Lsn{lsn};
    if (std::string hex; words >> hex && !decode_hex(hex, wait.handoff)) return std::nullopt;
    bookmark.wait = std::move(wait);
  }
  return bookmark;
}

std::string Bookmark::text() const {
  std::string text = fmt::format("detoast {} {} {} {} {} {} {}", bookmark_version, lineage, partitions, changelog_start,
                                 changelog_end, handoffs_end, forgets_end);
  if (!wait) return text;
  text += fmt::format(" {} {} ", wait->commit_time_us, number(wait->lsn));
  if (wait->handoff.size() <= max_handoff_bytes) append_hex(text, wait->handoff);
  return text;
}

}  // namespace detoast::kafka
