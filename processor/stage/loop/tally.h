#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>

#include "processor/model/event.h"

namespace detoast {

struct Counts {
  std::uint64_t events = 0;
  std::uint64_t filled = 0;
  std::uint64_t looked_up = 0;
  std::uint64_t unresolved = 0;
  std::uint64_t dead_letters = 0;
  std::uint64_t dropped = 0;
  /// Those of `looked_up` that the log showed to be exact, and that have no flag.
  std::uint64_t proven = 0;

  Counts& operator+=(const Counts& other);
  bool operator==(const Counts&) const = default;
  std::string summary() const;
};

/// By the table's label.
using TableCounts = std::map<std::string, Counts, std::less<>>;

/// What a run has done so far.
class Tally : public Counts {
 public:
  /// Counts an event that has been filled as far as it can be.
  void count(const Event& event);
  /// True the first time that this column of this table goes unresolved, up to a bound on the number of warnings.
  bool is_first_miss(const Event& event, const Cell& cell);

  /// The next commit() is of the counts so far, and not of the later ones.
  void seal();
  void commit();
  /// The events since the last commit will come again, and must not count twice.
  void roll_back();
  const Counts& committed() const { return committed_; }
  /// The committed events and values. Beyond `max_tables`, the rest share the empty label.
  const TableCounts& tables() const { return tables_; }

 private:
  static constexpr std::size_t max_tables = 10'000;

  Counts committed_;
  TableCounts tables_;
  Counts sealed_;
  TableCounts sealed_tables_;
  TableCounts uncommitted_tables_;
  std::set<std::string> missed_columns_;
};

}  // namespace detoast
