#include "connectors/kit/load_board.h"

#include <mutex>

namespace detoast {
namespace {

struct LoadBoard {
  std::mutex mutex;
  std::vector<TableLoad> loads;
};

LoadBoard& load_board() {
  static LoadBoard board;
  return board;
}

}  // namespace

void post_loads(std::vector<TableLoad> loads) {
  const std::lock_guard lock(load_board().mutex);
  load_board().loads = std::move(loads);
}

std::vector<TableLoad> posted_loads() {
  const std::lock_guard lock(load_board().mutex);
  return load_board().loads;
}

}  // namespace detoast
