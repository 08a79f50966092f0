#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "processor/model/batch.h"

namespace detoast {

/// The rows of one table that are yet to be read: a range of keys, single keys, or both. It is kept in notes.
class Backfill {
 public:
  /// Keys are their columns' texts. Both are empty until the first rows have been read.
  struct Scan {
    /// It stands for the table's first snapshot.
    bool is_initial = false;
    std::vector<std::string> after;
    /// The highest key when it began.
    std::vector<std::string> until;
    /// Its rows go only into the state.
    bool is_silent = false;
    /// The order that it carries out, as table_notes.h has them; empty for none.
    std::string order;
    /// Before any row is read, the sink's keys are compared with the source's. This is how far that has come.
    std::optional<std::vector<std::string>> pruned_to;

    bool has_begun() const { return !after.empty(); }
  };

  /// Keys as events have them.
  using Keys = std::set<std::string, std::less<>>;

  static Backfill load(const Notes& notes, const std::string& table_id);
  /// The id of the table whose backfill a note is about; nothing for other notes.
  static std::optional<std::string_view> table_of(std::string_view note_name);

  /// For each table with a backfill, by its label.
  static std::map<std::string, std::uint64_t> rows_read_by_table(const Notes& notes);

  bool is_pending() const { return scan || !wanted_.empty(); }
  /// True if no row that is yet to be read will be sent.
  bool is_silent() const { return (!scan || scan->is_silent) && (wanted_.empty() || keys_are_silent_); }
  bool keys_are_silent() const { return keys_are_silent_; }
  const Keys& wanted() const { return wanted_; }
  std::size_t wanted_bytes() const { return wanted_bytes_; }

  /// Has the whole table read, from its first row. An order that is being carried out starts over with it.
  void start_scan(bool is_initial, bool is_silent = false);
  void carry_out(std::string order);
  void advance(std::vector<std::string> after, std::vector<std::string> until);
  void end_scan();
  /// If any wanted key is to be sent, all are.
  void want(std::string_view key, bool is_silent = false);
  void settle(std::string_view key);
  void cancel();

  /// The notes that save what has changed since the last call, including any change to the members below.
  std::vector<Note> take_notes(const std::string& table_id, Arena& arena);

  std::optional<Scan> scan;
  /// Changes when a key's text may come to mean another row, or another place in the key's order. It is empty if there
  /// are none yet.
  std::string signature;
  /// Zero for no limit.
  std::uint64_t rows_per_s = 0;
  std::uint64_t rows_read = 0;
  /// The sink is to be told the table's schema, at the place in the log where that is known. It is not stored.
  bool wants_look = false;
  /// Not stored.
  std::chrono::steady_clock::time_point not_before;

 private:
  std::string serialize() const;

  Keys wanted_;
  std::size_t wanted_bytes_ = 0;
  bool keys_are_silent_ = false;
  Keys unsaved_keys_;
  std::string saved_;
};

}  // namespace detoast
