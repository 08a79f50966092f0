#include "processor/base/signals.h"

#include <csignal>

namespace detoast {
namespace {

StopFlag stop_flag;
std::atomic<unsigned> hangup_count;

void on_signal(int number) {
  if (!stop_flag.requested()) return stop_flag.request();
  std::signal(number, SIG_DFL);
  std::raise(number);
}

}  // namespace

const StopFlag& stop_on_signals() {
  struct sigaction action{};
  action.sa_handler = on_signal;
  action.sa_flags = SA_RESTART;
  for (const int number : {SIGINT, SIGTERM}) sigaction(number, &action, nullptr);
  // A closed pipe and a file size limit then show as errors of the write.
  for (const int number : {SIGPIPE, SIGXFSZ}) std::signal(number, SIG_IGN);
  return stop_flag;
}

void count_hangups() {
  struct sigaction action{};
  action.sa_handler = [](int) { ++hangup_count; };
  action.sa_flags = SA_RESTART;
  sigaction(SIGHUP, &action, nullptr);
}

unsigned hangups() { return hangup_count; }

}  // namespace detoast
