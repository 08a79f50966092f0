#include "cli/progress.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "processor/log.h"

namespace detoast::cli {
namespace {

constexpr std::chrono::milliseconds bar_interval{100};
constexpr std::chrono::milliseconds line_interval{10'000};
constexpr std::size_t bar_width = 20;
constexpr std::size_t max_label_bytes = 24;
// The cursor goes back to the start, so that a message overwrites the bar.
constexpr const char* clear_line = "\x1b[K\r";

}  // namespace

Progress::Progress(std::string label, std::int64_t total)
    : label_(std::move(label)),
      total_(total),
      is_terminal_(isatty(STDERR_FILENO) != 0),
      next_show_(is_terminal_ ? began_ : began_ + line_interval) {}

Progress::~Progress() {
  if (is_terminal_) std::fputs(clear_line, stderr);
}

void Progress::add(std::int64_t rows) {
  done_ += rows;
  const Clock::time_point now = Clock::now();
  if (now < next_show_ || done_ == 0) return;
  next_show_ = now + (is_terminal_ ? bar_interval : line_interval);
  const double share = total_ > 0 ? std::min(static_cast<double>(done_) / static_cast<double>(total_), 0.99) : 0;
  std::string text = fmt::format("{} rows", done_);
  if (share > 0) {
    const double left_s = std::chrono::duration<double>(now - began_).count() * (1 - share) / share;
    text = fmt::format("{:.0f}%, {}, {:.0f} s left", 100 * share, text, left_s);
  }
  if (!is_terminal_) return log::info(fmt::format("{}: {}", label_, text));
  const std::string bar(static_cast<std::size_t>(share * bar_width), '#');
  fmt::print(stderr, "{} [{:<{}}] {}{}", label_.substr(0, max_label_bytes), bar, bar_width, text, clear_line);
}

}  // namespace detoast::cli
