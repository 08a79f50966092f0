#include "formats/offload/offloaded_event.h"

#include "processor/model/column_rules.h"
#include "processor/model/value_codec.h"

namespace detoast {

std::optional<OffloadedEvent> offload_cells(const Event& event, Offloader& offloader, Arena& arena) {
  const ValueCodec* const codec = event.topic.codec;
  std::optional<OffloadedEvent> offloaded;
  arena.clear();
  for (std::size_t i = 0; i < event.cells.size(); ++i) {
    const Cell& cell = event.cells[i];
    if (!cell.has_value() ||
        !(codec == nullptr ? offloader.is_large(cell.bytes.size()) : offloader.may_be_large(cell.bytes.size())))
      continue;
    std::optional<std::string> reference =
        offloader.offload(codec == nullptr ? cell.bytes : std::string_view(codec->to_json(i, cell.bytes).value_or("")));
    if (reference && codec != nullptr) reference = codec->from_json(i, *reference);
    if (!reference) continue;
    if (!offloaded) offloaded.emplace(OffloadedEvent{event});
    append_listed_name(offloaded->columns, cell.name);
    Cell& replaced = offloaded->event.cells[i];
    replaced.bytes = arena.copy(*reference);
    if (cell.presence == Presence::withheld) continue;
    replaced.presence = Presence::withheld;
    replaced.fill = Fill::exact;
    replaced.marker = cell.bytes;
    replaced.marker_form = MarkerForm::text;
  }
  return offloaded;
}

}  // namespace detoast
