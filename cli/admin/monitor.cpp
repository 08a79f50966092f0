#include "cli/admin/monitor.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <condition_variable>

#include "cli/admin/progress.h"
#include "processor/base/log.h"
#include "processor/base/server_watch.h"

namespace detoast::cli {
namespace {

using std::chrono::milliseconds;

constexpr milliseconds live_interval{200};
constexpr milliseconds file_interval{1000};
constexpr milliseconds log_interval{10'000};
constexpr milliseconds probe_interval{2000};
// A probe that hangs must not leave its last figures standing.
constexpr milliseconds probe_life{10'000};

/// Returns false once a stop is requested.
bool pause(const std::stop_token& stop, milliseconds duration) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  return !std::condition_variable_any().wait_for(lock, stop, duration, [&] { return stop.stop_requested(); });
}

/// The one that is being worked on: the first that has begun, if any has.
const TaskState* current_task(const Condition& condition) {
  const auto found = std::ranges::max_element(condition.tasks, {}, [](const TaskState& task) { return task.done > 0; });
  return found == condition.tasks.end() || found->kind == TaskState::Kind::standby ? nullptr : &*found;
}

/// A set-up that ends soon, as after a lost connection, gets none.
bool is_due_for_a_line(const TaskState& task, std::chrono::steady_clock::time_point logged_at) {
  const auto since = task.kind == TaskState::Kind::setup ? std::max(logged_at, task.first_at) : logged_at;
  return std::chrono::steady_clock::now() - since >= log_interval;
}

std::string title_of(const TaskState& task, const Condition& condition) {
  if (task.kind == TaskState::Kind::file) return task.label;
  const auto others = std::ranges::count(condition.tasks, task.kind, &TaskState::kind) - 1;
  const bool is_of_tables = task.kind == TaskState::Kind::snapshot || task.kind == TaskState::Kind::backfill;
  return fmt::format("{} of {}{}", task.kind_name(), task.label,
                     is_of_tables && others > 0 ? fmt::format(" ({} more to come)", others) : "");
}

std::string live_line(const Condition& condition, double events_per_s) {
  const TaskState* task = current_task(condition);
  if (const std::vector<std::string> obstacles = condition.obstacles(); !obstacles.empty() && task == nullptr)
    return obstacles[0];
  const std::optional<double> lag_s = condition.lag_s();
  const bool has_lag = lag_s && (task == nullptr || task->kind != TaskState::Kind::file);
  return fmt::format("{}{:.0f}/s, {}{} filled, {} missed",
                     task != nullptr ? progress_text(title_of(*task, condition), *task, true) + " | " : "",
                     events_per_s, has_lag ? fmt::format("lag {:.1f} s, ", *lag_s) : "", condition.counts.filled,
                     condition.counts.looked_up + condition.counts.unresolved);
}

}  // namespace

Monitor::Monitor(const Arguments& arguments, MonitorOptions options, std::size_t loops)
    : options_(std::move(options)), folder_(arguments.text("state")), boards_(loops) {
  if (!folder_.empty()) {
    file_.emplace(folder_, arguments.text("sink"));
    probes_.state_bytes = folder_bytes(folder_);
  }
  if (arguments.has("admin")) serve(arguments);
  for (const char* name : {"admin-port-file", "tap-values"}) {
    if (arguments.has(name) && !server_) log::warn(fmt::format("--{} has no effect without --admin", name));
  }
  if (file_) file_->write(condition());
  shower_ = std::jthread([this](const std::stop_token& stop) { show(stop); });
  if (file_) measurer_ = std::jthread([this](const std::stop_token& stop) { measure(stop); });
}

Monitor::~Monitor() {
  closing_.request();
  shower_ = {};
  measurer_ = {};
  server_.reset();
  log::show_live({});
  // The last probe was made on the way.
  if (condition().phase == Gauges::Phase::finished) probes_.bytes_behind = probes_.retained_wal_bytes = std::nullopt;
  try {
    if (file_) file_->write_last(condition(), failure_);
  } catch (const std::exception& error) {
    log::warn(std::string("cannot write the last status: ") + error.what());
  }
}

void Monitor::serve(const Arguments& arguments) {
  if (arguments.has("tap-values") && !arguments.has("admin-token"))
    throw Error(ErrorKind::usage, "--tap-values needs --admin-token, since it shows your data", "Give both or neither");
  SchemaBoard* const schemas = options_.schemas;
  tap_.emplace(arguments.has("tap-values"), [schemas](const TableSchema& schema) {
    if (schemas != nullptr) schemas->post(schema);
  });
  AdminOptions admin{arguments.text("admin"), arguments.text("admin-token"), arguments.text("admin-port-file"), *tap_,
                     schemas};
  if (options_.takes_backfills) admin.backfill_folder = folder_;
  server_.emplace(std::move(admin), [this] { return condition(); });
  if (file_) file_->set_admin(server_->address());
}

Condition Monitor::condition() const {
  std::vector<Gauges> loops(boards_.size());
  std::ranges::transform(boards_, loops.begin(), &GaugeBoard::read);
  Condition now{
      combined(std::move(loops)), {}, Task::all(), ServerWatch::obstacles(), problems::open(), posted_loads()};
  const std::lock_guard lock(mutex_);
  static_cast<Probes&>(now) =
      Clock::now() - probed_at_ < probe_life ? probes_ : Probes{.state_bytes = probes_.state_bytes};
  return now;
}

void Monitor::show(const std::stop_token& stop) {
  const bool is_live = log::has_live_line() && !(options_.writes_to_stdout && isatty(STDOUT_FILENO) != 0);
  Clock::time_point counted_at = Clock::now();
  Clock::time_point logged_at = counted_at;
  std::uint64_t events = 0;
  double events_per_s = 0;
  while (pause(stop, is_live ? live_interval : file_interval)) {
    if (options_.update_tasks) options_.update_tasks();
    const Condition now = condition();
    if (const auto elapsed = Clock::now() - counted_at; elapsed >= file_interval) {
      events_per_s = static_cast<double>(now.handled - std::min(events, now.handled)) /
                     std::chrono::duration<double>(elapsed).count();
      events = now.handled;
      counted_at += elapsed;
      if (file_) file_->write(now);
    }
    if (is_live) {
      log::show_live(live_line(now, events_per_s));
    } else if (const TaskState* task = current_task(now); task != nullptr && is_due_for_a_line(*task, logged_at)) {
      logged_at = Clock::now();
      log::info(progress_text(title_of(*task, now), *task, false));
    }
  }
}

// A run that ends at once should not have to wait for a probe.
void Monitor::measure(const std::stop_token& stop) {
  for (milliseconds wait{500}; pause(stop, wait); wait = probe_interval) {
    Probes probes{.state_bytes = folder_bytes(folder_)};
    if (options_.probe) options_.probe(probes, closing_);
    const std::lock_guard lock(mutex_);
    if (closing_.requested()) return;
    probes_ = probes;
    probed_at_ = Clock::now();
  }
}

}  // namespace detoast::cli
