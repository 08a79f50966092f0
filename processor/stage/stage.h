#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "processor/base/arena.h"
#include "processor/model/column_rules.h"
#include "processor/model/control.h"
#include "processor/model/event.h"
#include "processor/stage/handoffs.h"
#include "processor/stage/key_encodings.h"
#include "processor/stage/redelivery.h"
#include "processor/stage/state/sweeper.h"
#include "processor/stage/state/tables.h"

namespace detoast {

struct StageOptions {
  /// Remember only these columns of the tables that they apply to.
  ColumnRules columns;
  /// Keep records even of rows too small to hold anything out of line.
  bool keep_small_rows = false;
  /// Longer values are not remembered.
  std::size_t max_value_bytes = SIZE_MAX;
  /// If it is set, very long values are stored in pieces, and it moves the staged state out of memory after each.
  std::function<void()> spill;
  /// Drop a marker update that comes again after a later event of its row, and don't leave it unresolved.
  bool drop_superseded = false;
  /// Have an event wait for a lookup before it counts as a miss.
  bool look_up = false;
  /// An event with a miss ends the run and will come again, so it must leave its row as it was.
  bool stop_on_miss = false;
  /// Seconds since 1970; the system clock if empty.
  std::function<std::int64_t()> clock;
};

enum class Verdict : std::uint8_t {
  emit,
  drop,
  wait_for_handoff,  ///< Apply the event again once the hand-off is written, or with `wait_is_over` set.
  wait_for_lookup,   ///< Apply the event again once a Lookup has answered it.
};

struct Outcome {
  Verdict verdict = Verdict::emit;
  /// The hand-off that the event waits for or, for a delete, has written.
  std::string_view handoff;
};

/// Fills withheld values from the state, and stores the values that events carry. It does no I/O but through the
/// staged state, and never commits that.
class Stage {
 public:
  /// Reads the committed state.
  Stage(StagedState& state, StageOptions options);

  /// Sets `fill`, and `bytes` where it can, on each withheld cell of an event that it emits. Those bytes and the
  /// outcome's live until the next call to the stage. An event that waits has changed no row.
  Outcome apply(Event& event);
  void apply(const Control& control);

  /// Writes the hand-off of a key change's delete ahead of its turn, and returns it. No event that comes before the
  /// delete may concern its row or change its table's columns. The delete must still be applied in its turn.
  std::string_view hand_over(const Event& event);

  /// Takes away the values under the event's key, in every table of its scope: a record that may have changed them
  /// could not be read. Those of the `spared` columns stay.
  void forget_row(const Event& event, const std::vector<std::string>& spared);

  /// The cells that apply() would want looked up if the event came next. Changes nothing.
  std::vector<std::size_t> missing_cells(const Event& event);

  std::vector<KnownTable> known_tables() const { return tables_.known(); }

  /// Takes away the values of the tables that `name` names, or of all if it is empty. Returns how many there were.
  std::size_t forget(std::string_view name, std::string_view scope = {});

  /// Stages one step of freeing what is no longer needed; false if there is none. Call it right after a commit.
  bool sweep();

  /// Reads the committed state again, as after staged changes have been discarded. From then on the stage works on
  /// these scopes and the empty one.
  void reload(std::span<const std::string> scopes = {});

 private:
  /// Where an event's withheld values come from.
  struct FillSource {
    const Row* row = nullptr;
    const std::vector<ColumnId>* ids = nullptr;
    bool awaited = false;
  };

  Outcome write(Event& event);
  Outcome write_without_state(Table& table, Event& event);
  Outcome remove(const Event& event);
  Table* load_deleted(const Event& event);
  std::string_view write_handoff(Table* table, const Event& event);
  void load(Row& row, const Table& table, const Event& event, std::string_view key);
  void save_if_outdated(const Table& table);
  void place_against_row(const Event& event);
  FillSource find_fill_source(const Table& table, const Event& event, bool aligned);
  const StoredValue* usable_value(const Event& event, std::size_t cell, const FillSource& from) const;
  void fill_from_state(Event& event, const FillSource& from);
  bool wants_lookup(const Event& event) const;
  void update_record(Table& table, const Event& event, bool aligned);
  void save_row(Table& table, const Event& event);
  std::int64_t now_s() const;

  StagedState& state_;
  StageOptions options_;
  Tables tables_;
  Rows rows_;
  Handoffs handoffs_;
  KeyEncodings key_encodings_;
  Sweeper sweeper_;

  // About the event in hand; members only so that their memory is reused.
  Row row_;
  Row old_row_;
  /// The row that was loaded last has had its values cleared, since compaction may have outdated them.
  bool is_outdated_ = false;
  Redelivery redelivery_ = Redelivery::no;
  std::vector<ColumnId> ids_;
  std::vector<ColumnId> handoff_ids_;
  std::vector<const StoredValue*> kept_;
  std::vector<StoredValue> learned_;
  Arena values_;
};

}  // namespace detoast
