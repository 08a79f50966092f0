#pragma once

#include <string>

#include "processor/model/event.h"
#include "processor/stage/state/keys.h"
#include "processor/stage/state/staged_state.h"

namespace detoast {

/// Each row of a snapshot has only an upper bound on when its view was fixed. Rows that share the view can all use the
/// lowest, so that a long snapshot does not flag the changes made while it ran. This lowers the event's to that.
inline void apply_snapshot_view(StagedState& state, Event& event) {
  if (event.topic.snapshot_view.empty()) return;
  // The view's name starts with its connector's, and only a connector's latest view is kept.
  const std::string_view connector = ByteReader(event.topic.snapshot_view, "a snapshot's name").text();
  const std::string key = make_key(KeyKind::snapshot_view, event.scope, connector);
  std::int64_t& read_us = event.read_at.commit_time_us;
  std::string stored;
  if (state.get(KeySpace::records, key, stored)) {
    ByteReader reader(stored, "a snapshot view in the state");
    const std::int64_t earliest_us = reader.signed_varint();
    if (reader.rest() == event.topic.snapshot_view && earliest_us <= read_us) {
      read_us = earliest_us;
      return;
    }
  }
  stored.clear();
  put_signed_varint(stored, read_us);
  state.put(KeySpace::records, key, stored.append(event.topic.snapshot_view));
}

}  // namespace detoast
