#pragma once

#include <mutex>
#include <thread>
#include <vector>

#include "cli/admin/admin_server.h"
#include "cli/admin/status_file.h"
#include "connectors/kit/options/arguments.h"
#include "processor/base/stop_flag.h"

namespace detoast::cli {

/// Shows a pipeline to its operator: on the terminal or in the log, in its state folder, and over HTTP.
class Monitor {
 public:
  /// The state folder, if there is one, must be locked.
  Monitor(const Arguments& arguments, MonitorOptions options, std::size_t loops);
  /// Takes the live line away, and writes the status a last time.
  ~Monitor();

  GaugeBoard& board(std::size_t loop) { return boards_[loop]; }
  /// Null if no one could look at it.
  Tap* tap() { return tap_ ? &*tap_ : nullptr; }
  /// For the last status.
  void note_failure(const Error& error) { failure_ = error; }

 private:
  using Clock = std::chrono::steady_clock;

  void serve(const Arguments& arguments);
  Condition condition() const;
  void show(const std::stop_token& stop);
  void measure(const std::stop_token& stop);

  MonitorOptions options_;
  std::filesystem::path folder_;
  std::vector<GaugeBoard> boards_;
  mutable std::mutex mutex_;
  Probes probes_;
  Clock::time_point probed_at_;
  std::optional<Error> failure_;
  std::optional<Tap> tap_;
  StopFlag closing_;
  std::optional<StatusFile> file_;
  std::optional<AdminServer> server_;
  std::jthread shower_;
  std::jthread measurer_;
};

}  // namespace detoast::cli
