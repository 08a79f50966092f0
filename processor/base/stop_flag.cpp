#include "processor/base/stop_flag.h"

#include <algorithm>
#include <thread>

#include "detoast/error.h"

namespace detoast {

void StopFlag::check() const {
  if (requested()) throw Error(ErrorKind::stopped, "stopped by a signal");
}

void StopFlag::sleep(std::chrono::milliseconds duration) const {
  constexpr std::chrono::milliseconds step{20};
  for (check(); duration.count() > 0; duration -= step) {
    std::this_thread::sleep_for(std::min(duration, step));
    check();
  }
}

}  // namespace detoast
