#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

#include "detoast/error.h"
#include "processor/base/codes.h"
#include "processor/model/batch.h"
#include "processor/model/requests.h"

namespace detoast {

/// What the committed state knows about its source, and what the sink does.
struct Resume : Progress {
  Progress sink;
};

/// Input was lost. A later start may no longer be able to see that, so the loop commits the cause to the state as a
/// note, which is the source's to heed and to remove.
class Gap : public Error {
 public:
  static constexpr std::string_view note_name = "gap";

  explicit Gap(const Error& error) : Error(error.coded(codes::gap)) {}
};

/// The source or the sink has to start anew, as for a table that the plan lacks. The loop commits what it can, and
/// starts again at once.
class NewPlan : public Error {
 public:
  explicit NewPlan(const std::string& cause) : Error(ErrorKind::transient, cause) {}
};

/// What a source says of itself.
struct SourceGauges {
  /// Empty if it has none to show.
  std::string position;
  /// For a source of topics, in place of that: how many partitions it reads, and the sum of its offsets in them.
  std::uint64_t partitions = 0;
  std::int64_t offsets = 0;
  std::optional<std::uint64_t> records_behind;
  /// An empty batch means that nothing more has happened.
  bool is_following = true;
  /// It shares its input with other readers, and none of that has fallen to it.
  bool has_no_share = false;
};

/// Where events come from. The batch loop calls it from one thread, and may not call it for as long as the sink
/// blocks: a source whose server expects signs of life sends them itself.
class Source {
 public:
  virtual ~Source() = default;

  /// Returns once no other process reads this source. The sink is recovered only then, since that shuts out its
  /// earlier writer.
  virtual void claim() {}
  /// Starts, or starts again, at the committed state. Whatever was read beyond it is forgotten. Returns how far the
  /// sink has this source's items already: the sink's position, unless that is no place in this source.
  virtual Checkpoint rewind(const Resume& resume) = 0;

  /// Adds decoded items to an empty batch, waiting at most `wait` for the first. Returns false, and adds none, once no
  /// more will come.
  virtual bool read(Batch& batch, std::chrono::milliseconds wait) = 0;

  /// What a later start needs to find `checkpoint` again. The loop asks before each commit, and both the state and the
  /// sink keep these with their position. They live until the next call.
  virtual std::vector<Note> mark(Position /*checkpoint*/) { return {}; }
  /// The sink and the state hold everything up to `checkpoint`, so the source may discard it.
  virtual void acknowledge(const Checkpoint& checkpoint) = 0;

  /// Takes no new input. Items that the source cannot read again still come, and then read() returns false. If
  /// `failed` is given, the rest of its batch goes unhandled, and only the items before it come.
  virtual void stop(const Item* failed) = 0;

  /// The operator has asked for the configuration to be read again.
  virtual void reload() {}
  /// For an error that would end the run. True if the source has done something about it, so that a new start may work.
  virtual bool goes_on_after(const Error& /*error*/) { return false; }

  /// Names the item's place in the input, such as "line 12".
  virtual std::string locate(const Item& item) const = 0;
  /// Updates what it knows. It must be cheap, and may be called in any state.
  virtual void report(SourceGauges& gauges) const = 0;
};

/// The part of a source that can read rows again. It is called between batches.
class BackfillSource {
 public:
  virtual ~BackfillSource() = default;

  virtual bool takes_backfills_now() const = 0;
  /// Returns the notes that record the request. They live until the next call to the source.
  virtual std::vector<Note> backfill(const BackfillRequest& request) = 0;
};

enum class Admission : std::uint8_t {
  now,
  later,      ///< The item's lane is paused, and it will come again in turn.
  hand_over,  ///< As `later`, for a delete whose hand-off can be written already: see Stage::hand_over.
};

/// The part of a source that redelivers, which holds the create of a key change back until its delete has come.
class WaitingItems {
 public:
  virtual ~WaitingItems() = default;

  /// Asked right before each item is handled.
  virtual Admission admit(const Item& item) = 0;
  /// Keeps the item, and pauses the lane it is on (its partition, or just its key). The item comes again after
  /// resume() with the same hand-off, or with `wait_is_over` set when the source judges that it will never be written.
  virtual void pause(const Item& item, std::string_view handoff) = 0;
  virtual void resume(std::string_view handoff) = 0;
};

}  // namespace detoast
