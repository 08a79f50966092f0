#pragma once

#include <mutex>
#include <thread>

#include "cli/admin/admin_server.h"
#include "cli/admin/status_file.h"
#include "cli/arguments.h"
#include "processor/stop_flag.h"

namespace detoast::cli {

/// `own`, followed by --admin and --admin-token.
std::vector<Option> with_admin_options(std::vector<Option> own);

struct MonitorOptions {
  /// Called every few seconds on a thread of its own. Its waits must heed the flag.
  std::function<void(Probes&, const StopFlag&)> probe;
  /// Called before each look at the tasks.
  std::function<void()> update_tasks;
  bool takes_backfills = false;
  /// A live line would be in the way of data on the same terminal.
  bool writes_to_stdout = false;
};

/// Shows a pipeline to its operator: on the terminal or in the log, in its state folder, and over HTTP.
class Monitor {
 public:
  /// The state folder, if there is one, must be locked.
  Monitor(const Arguments& arguments, MonitorOptions options);
  /// Takes the live line away, and writes the status a last time.
  ~Monitor();

  GaugeBoard& board() { return board_; }

 private:
  using Clock = std::chrono::steady_clock;

  Condition condition() const;
  void show(const std::stop_token& stop);
  void measure(const std::stop_token& stop);

  MonitorOptions options_;
  std::filesystem::path folder_;
  GaugeBoard board_;
  mutable std::mutex mutex_;
  Probes probes_;
  StopFlag closing_;
  std::optional<StatusFile> file_;
  std::optional<AdminServer> server_;
  std::jthread shower_;
  std::jthread measurer_;
};

}  // namespace detoast::cli
