#include "connectors/kit/publish/message_ids.h"

#include <fmt/format.h>

#include "formats/offload/object_store.h"
#include "processor/base/random_token.h"

namespace detoast {

MessageIds::MessageIds() : run_(random_token()) {}

// After a restore a log's places are used again, but not their times.
std::string_view MessageIds::of(std::string_view pipeline, const Item& item, const Record& record, std::size_t index) {
  if (!record.id.empty()) return record.id;
  const Event& event = item.event;
  const auto out = std::back_inserter(id_ = pipeline);
  const bool has_commit_time = event.capture.xid != 0;
  if (!item.position || event.op == Op::snapshot || (record.is_from_outbox && !has_commit_time)) {
    fmt::format_to(out, "-{}-{:x}", run_, ++count_);
    return id_;
  }
  fmt::format_to(out, "-{:x}-{:x}-{:x}-{}", has_commit_time ? event.commit_time_us : 0, item.position->major,
                 item.position->minor, index);
  // A change of a row shares its position only with the notes of a backfill, which another run may not have.
  if (item.shares_position && (event.op == Op::truncate || event.capture.notice != nullptr))
    fmt::format_to(out, "-{:.12}", sha256_hex(event.table.id));
  return id_;
}

}  // namespace detoast
