#include "cli/admin/progress.h"

#include <fmt/core.h>

#include <algorithm>

#include "processor/base/log.h"

namespace detoast::cli {
namespace {

constexpr std::chrono::milliseconds bar_interval{100};
constexpr std::chrono::milliseconds line_interval{10'000};
constexpr std::size_t bar_width = 12;
constexpr std::size_t max_title_bytes = 32;

std::string time_text(double time_s) {
  if (time_s < 120) return fmt::format("{:.0f} s", time_s);
  return time_s < 7200 ? fmt::format("{:.0f} min", time_s / 60) : fmt::format("{:.1f} h", time_s / 3600);
}

}  // namespace

std::string progress_text(const std::string& title, const TaskState& task, bool with_bar) {
  const double share = task.share();
  std::string text = task.total > 0 ? fmt::format("{:.0f}%", 100 * share) : fmt::format("{} rows", task.done);
  if (task.kind == TaskState::Kind::setup && task.total == 0)
    text =
        time_text(std::chrono::duration<double>(std::chrono::steady_clock::now() - task.first_at).count()) + " so far";
  if (const std::optional<double> left_s = task.seconds_left()) text += fmt::format(", {} left", time_text(*left_s));
  if (!with_bar) return fmt::format("{}: {}", title, text);
  return fmt::format("{} [{:<{}}] {}", title.substr(0, max_title_bytes),
                     std::string(static_cast<std::size_t>(share * bar_width), '#'), bar_width, text);
}

RowProgress::RowProgress(std::string label, std::int64_t total)
    : task_{TaskState::Kind::snapshot, std::move(label), 0,
            static_cast<std::uint64_t>(std::max<std::int64_t>(total, 0))},
      is_live_(log::has_live_line()),
      next_show_(is_live_ ? task_.first_at : task_.first_at + line_interval) {}

RowProgress::~RowProgress() { log::show_live({}); }

void RowProgress::add(std::int64_t rows) {
  task_.done += static_cast<std::uint64_t>(rows);
  const auto now = std::chrono::steady_clock::now();
  if (now < next_show_ || task_.done == 0) return;
  next_show_ = now + (is_live_ ? bar_interval : line_interval);
  (is_live_ ? log::show_live : log::info)(progress_text(task_.label, task_, is_live_));
}

}  // namespace detoast::cli
