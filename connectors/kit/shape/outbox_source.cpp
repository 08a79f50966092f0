#include "connectors/kit/shape/outbox_source.h"

#include <utility>

#include "connectors/kit/shape/shaped_plan.h"

namespace detoast {

Checkpoint OutboxSource::rewind(const Resume& resume) {
  may_have_values_ = resume.checkpoint.has_value();
  return SourceDecorator::rewind(resume);
}

bool OutboxSource::read(Batch& batch, std::chrono::milliseconds wait) {
  if (!settings_.eventuate && !settings_.events.has_outbox_router) return SourceDecorator::read(batch, wait);
  // What an earlier run has stored of such a table would go stale.
  if (std::exchange(may_have_values_, false)) {
    for (const PlannedTable& table : plan_.tables) {
      if (table.is_outbox) batch.add(Control{.kind = Control::Kind::invalidate, .table = table.identity.id});
    }
    return batch.wants_commit = true;
  }
  const bool goes_on = SourceDecorator::read(batch, wait);
  for (Item& item : batch.items()) {
    const TableSchema* const table = item.event.schema;
    if (table == nullptr || !table->attached<bool>(this, [&] { return is_outbox(*table, settings_); })) continue;
    if (item.event.capture.purpose == Purpose::store) {
      item.event.op = Op::other;
    } else {
      item.event.capture.purpose = Purpose::send;
    }
  }
  return goes_on;
}

}  // namespace detoast
