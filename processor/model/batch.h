#pragma once

#include <deque>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "processor/base/arena.h"
#include "processor/model/control.h"
#include "processor/model/event.h"
#include "processor/model/notice.h"

namespace detoast {

/// Something a source must know again after a restart. It commits with the position. Empty bytes remove it.
struct Note {
  std::string_view name;
  std::string_view bytes;
  /// It is kept by the sink, not the state, for a process that takes over with no state: see Sink::save_note.
  bool is_for_sink = false;
};

using Notes = std::map<std::string, std::string, std::less<>>;

/// What a state or a sink has committed about a source.
struct Progress {
  /// Returns false if the note says nothing new.
  bool change(const Note& note) {
    const auto found = notes.find(note.name);
    if ((found == notes.end() ? std::string_view() : found->second) == note.bytes) return false;
    notes[std::string(note.name)] = note.bytes;
    return true;
  }

  Checkpoint checkpoint;
  Notes notes;
};

/// The base of what a source of Debezium's records keeps of each, so that the sink that goes with it can write the
/// record again with only the fills changed.
struct RawRecord {};

/// One unit of input on its way through the batch loop: an event, or a control.
struct Item {
  bool is(Control::Kind kind) const { return control != nullptr && control->kind == kind; }

  /// Blank if there is a `control`.
  Event event;
  Control* control = nullptr;
  /// Where the source resumes once this item is done. Absent for input that has no position, such as snapshot rows.
  std::optional<Position> position;
  /// True if no commit may fall between this item and the next, which has the same position if this has one.
  bool shares_position = false;
  /// True if the source transaction has more changes after this one.
  bool within_transaction = false;
  std::optional<Note> note;
  /// Why the record could not be decoded; empty if it could. The event then has only a scope and, if known, a key.
  std::string_view unreadable;
  /// The columns that an unreadable record is known not to change, as append_listed_name() lists them.
  std::string_view unchanged_columns;
  /// The options are at fault, not the record, so it stops the run under every policy.
  bool is_misuse = false;
  /// A further piece of the unreadable record before it, which is too large to hold at once.
  bool is_remainder = false;
  /// The size of the record as it was read.
  std::size_t size_bytes = 0;
  /// Null for an event that did not arrive as a record.
  RawRecord* raw = nullptr;
};

/// The items of one read. They and the arena's bytes live until the next read.
class Batch {
 public:
  static constexpr std::size_t max_items = 1024;
  static constexpr std::size_t max_bytes = std::size_t{1} << 20U;

  /// Appends a blank item. References to earlier items are invalidated.
  Item& add() {
    if (size_ == items_.size()) items_.emplace_back();
    Item& item = items_[size_++];
    item.event.clear();
    item.position.reset();
    item.shares_position = item.within_transaction = false;
    item.note.reset();
    item.unreadable = item.unchanged_columns = {};
    item.is_misuse = item.is_remainder = false;
    item.size_bytes = 0;
    item.control = nullptr;
    item.raw = nullptr;
    return item;
  }

  Item& add(Control control) {
    Item& item = add();
    item.control = &controls_.emplace_back(std::move(control));
    return item;
  }

  Item& add(Notice notice) {
    Item& item = add();
    item.event.capture.notice = &notices_.emplace_back(std::move(notice));
    return item;
  }

  /// Adds an item that only carries a note, whose bytes must live as long as the batch.
  Item& add(const Note& note, bool within_transaction) {
    Item& item = add(Control{});
    item.within_transaction = within_transaction;
    item.note = note;
    return item;
  }

  /// Counts what a finished item holds outside the arena towards is_full(): its cells, and `more_bytes`.
  void account(const Item& item, std::size_t more_bytes = 0) {
    outside_bytes_ += (item.event.cells.size() + item.event.old_cells.size()) * sizeof(Cell) + more_bytes;
  }

  void clear() {
    // An item keeps the memory of its widest row, which must not add up over the items.
    for (Item& item : items()) {
      if (item.event.cells.capacity() > kept_cells) item.event.cells = std::vector<Cell>();
      if (item.event.old_cells.capacity() > kept_cells) item.event.old_cells = std::vector<Cell>();
    }
    size_ = outside_bytes_ = 0;
    scopes.reset();
    wants_commit = false;
    controls_.clear();
    notices_.clear();
    arena_.clear();
  }

  bool is_full() const { return size_ >= max_items || arena_.used_bytes() + outside_bytes_ >= max_bytes; }
  bool empty() const { return size_ == 0; }
  std::span<Item> items() { return {items_.data(), size_}; }
  Arena& arena() { return arena_; }

  /// Set by a source whose scopes change hands, to those that it has from this batch on. The loop first commits all
  /// earlier batches, then reads these scopes from the store and leaves the others alone.
  std::optional<std::vector<std::string>> scopes;
  /// Set by a source that must not be read again before all that it has given is committed.
  bool wants_commit = false;

 private:
  static constexpr std::size_t kept_cells = 64;

  std::vector<Item> items_;
  std::deque<Control> controls_;
  std::deque<Notice> notices_;
  std::size_t size_ = 0;
  std::size_t outside_bytes_ = 0;
  Arena arena_;
};

}  // namespace detoast
