#include "connectors/kafka/client/outgoing.h"

#include <fmt/core.h>

#include "detoast/error.h"
#include "processor/base/codes.h"

namespace detoast::kafka {

std::size_t Outgoing::value_bytes() const {
  std::size_t bytes = 0;
  for (const std::string_view piece : value) bytes += piece.size();
  return bytes;
}

std::size_t Outgoing::checked_size(const Destination& destination) const {
  // The header of a batch, and that of its one record.
  constexpr std::size_t framing_bytes = 100;
  const std::size_t bytes =
      framing_bytes + key.value_or("").size() + value_bytes() + (headers != nullptr ? headers->size_bytes() : 0);
  if (bytes > destination.max_bytes) {
    throw Error(ErrorKind::input,
                fmt::format("a record of {} bytes is too large for {}, which takes {}", bytes, destination.topic,
                            destination.max_bytes),
                "Raise that topic's max.message.bytes")
        .coded(codes::record_too_large);
  }
  if (destination.needs_key && !key) {
    throw Error(ErrorKind::input, fmt::format("the record has no key, and {} is compacted", destination.topic),
                "Set that topic's cleanup.policy to delete");
  }
  return bytes;
}

}  // namespace detoast::kafka
