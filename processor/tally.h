#pragma once

#include <cstdint>
#include <set>
#include <string>

#include "processor/event.h"

namespace detoast {

struct Counts {
  std::uint64_t events = 0;
  std::uint64_t filled = 0;
  std::uint64_t looked_up = 0;
  std::uint64_t unresolved = 0;
  std::uint64_t dead_letters = 0;
  std::uint64_t dropped = 0;
};

/// What a run has done so far.
class Tally : public Counts {
 public:
  /// Counts an event that has been filled as far as it can be.
  void count(const Event& event);
  /// True the first time that this column of this table goes unresolved, up to a bound on the number of warnings.
  bool is_first_miss(const Event& event, const Cell& cell);
  std::string summary() const;

  void commit() { committed_ = *this; }
  /// The events since the last commit will come again, and must not count twice.
  void roll_back() { static_cast<Counts&>(*this) = committed_; }

 private:
  Counts committed_;
  std::set<std::string> missed_columns_;
};

}  // namespace detoast
