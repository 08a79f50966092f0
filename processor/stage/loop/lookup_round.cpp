#include "processor/stage/loop/lookup_round.h"

#include <unordered_set>

namespace detoast {

std::vector<LookupRequest> plan_lookup_round(Stage& stage, std::span<Item> items, Arena& arena,
                                             std::size_t budget_bytes) {
  if (arena.used_bytes() >= budget_bytes) {
    for (Item& item : items) item.event.looked_up = {};
    arena.clear();
  }
  const TableName table = items.front().event.table;
  std::vector<LookupRequest> requests;
  // Only a row's first event can be judged ahead: it changes what the later ones find.
  std::unordered_set<std::string_view> touched;
  for (Item& item : items) {
    Event& event = item.event;
    if (item.is(Control::Kind::compacted) || (item.control != nullptr && item.control->table == table.id)) break;
    if (event.table.id != table.id || event.table.name != table.name || event.table.schema != table.schema) continue;
    if (event.op == Op::truncate) break;
    if (!event.key) continue;
    bool first = touched.insert(*event.key).second;
    if (event.old_key) first = touched.insert(*event.old_key).second && first;
    if (!first && !requests.empty() && event.topic.key_trust != KeyTrust::unreliable) continue;
    std::vector<std::size_t> cells = stage.missing_cells(event);
    if (!cells.empty()) requests.push_back({&event, std::move(cells)});
  }
  return requests;
}

}  // namespace detoast
