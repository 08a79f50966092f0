#pragma once

#include <functional>
#include <set>
#include <string>
#include <vector>

#include "connectors/kit/options/arguments.h"
#include "processor/base/stop_flag.h"
#include "processor/model/batch.h"

namespace detoast {

inline constexpr const char* no_note = "this state has no note of having made it";

/// Something that a teardown has found.
struct Removal {
  /// Such as "the slot detoast".
  std::string what;
  /// Empty if it stays.
  std::function<void()> remove;
  std::string why_it_stays;
};

/// Collects what a pipeline has made outside its state folder.
struct Teardown {
  /// True if the option that reaches a server is given. Otherwise `what` is listed as staying there.
  bool can_reach(const std::string& option, const std::string& what) {
    if (!arguments.has(option)) leave(option, what);
    return arguments.has(option);
  }
  void leave(const std::string& option, const std::string& what) {
    removals.push_back({what, {}, "give --" + option});
    is_complete = false;
  }
  void add(const std::vector<Removal>& more) { removals.insert(removals.end(), more.begin(), more.end()); }

  const Arguments& arguments;
  const StopFlag& stop;
  /// The entries of the pipeline's ledger.
  const std::set<std::string>& made;
  /// Reads what the state has committed about its source.
  std::function<Progress()> read_progress;
  std::vector<Removal> removals;
  bool is_complete = true;
};

}  // namespace detoast
