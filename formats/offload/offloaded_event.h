#pragma once

#include "formats/offload/offloader.h"
#include "processor/model/event.h"

namespace detoast {

struct OffloadedEvent {
  /// Each reference is a value that was filled in, with what stood in the record as its marker.
  Event event;
  /// For the header.
  std::string columns;
};

/// For an event that was decoded from a record: offloads the large values of its new row. Nothing if it has none. The
/// references replace what is in `arena`.
std::optional<OffloadedEvent> offload_cells(const Event& event, Offloader& offloader, Arena& arena);

}  // namespace detoast
