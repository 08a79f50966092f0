#pragma once

#include <chrono>
#include <map>
#include <string>

#include "detoast/error.h"

namespace detoast {

/// The tables whose events cannot be delivered, and when each is tried again. It knows only this run: every new one
/// tries all tables.
class Parking {
 public:
  /// So many at once point to the sink as a whole.
  static constexpr std::size_t max_tables = 100;

  /// With a `retry_after` of zero, only a release() ends a table's stay.
  explicit Parking(std::chrono::milliseconds retry_after) : retry_after_(retry_after) {}

  /// Parks and reports the error's table. Returns false if the error is not one table's, or no more can be parked.
  bool park(const Error& error);
  bool has(const std::string& table) const { return stays_.contains(table) && stays_.at(table).is_parked; }

  /// Each returns true if a table was parked, and is to be tried again by the next start.
  bool release(const std::string& table);
  bool release_all();
  bool release_due();

  /// For a run that ends by itself. Throws if it has left tables behind.
  void check_empty() const;

 private:
  using Clock = std::chrono::steady_clock;

  struct Stay {
    bool is_parked = false;
    std::chrono::milliseconds length{};
    Clock::time_point ends_at;
  };

  std::chrono::milliseconds retry_after_;
  /// By the tables' labels.
  std::map<std::string, Stay> stays_;
};

}  // namespace detoast
