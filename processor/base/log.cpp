#include "processor/base/log.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>
#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cstdlib>
#include <map>
#include <mutex>
#include <set>
#include <utility>

namespace detoast::log {
namespace {

using Clock = std::chrono::steady_clock;

constexpr int repeats_each_period = 5;
constexpr std::chrono::minutes period{1};
constexpr std::size_t max_remembered = 10'000;

struct Repeats {
  Clock::time_point since = Clock::now();
  int count = 0;
};

struct Log {
  Log() { lines.set_pattern("%n: %v"); }

  std::string json_members(std::string_view message, const Fields& fields) const {
    const auto json = [](std::string_view text) {
      return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
    };
    std::string members = json(message);
    for (const auto& [name, text] : {std::pair("code", fields.code),
                                     {"table", fields.table},
                                     {"position", fields.position.empty() ? position : fields.position}}) {
      if (!text.empty()) members += fmt::format(R"(,"{}":{})", name, json(text));
    }
    return members;
  }

  void write(spdlog::level::level_enum level, std::string_view message, const Fields& fields) {
    if (format == Format::json) return lines.log(level, "{}", json_members(message, fields));
    if (!live.empty()) std::fputs("\x1b[K", stderr);
    lines.log(level, "{}{}",
              level == spdlog::level::warn  ? "warning: "
              : level == spdlog::level::err ? "error: "
                                            : "",
              message);
    if (!live.empty()) draw();
  }

  // The cursor goes back to the start, so that whatever is written next replaces the line.
  void draw() const { std::fputs((live + "\x1b[K\r").c_str(), stderr); }

  std::mutex mutex;
  spdlog::logger lines{"detoast", std::make_shared<spdlog::sinks::stderr_sink_st>()};
  Format format = Format::plain;
  std::string live;
  std::string position;
  std::map<std::string, Repeats, std::less<>> warnings;
  std::set<std::string, std::less<>> said;
};

Log& the_log() {
  static Log instance;
  return instance;
}

void write(spdlog::level::level_enum level, std::string_view message, const Fields& fields) {
  const std::lock_guard lock(the_log().mutex);
  the_log().write(level, message, fields);
}

}  // namespace

void set_format(Format format) {
  the_log().format = format;
  if (format != Format::json) return;
  the_log().lines.set_pattern(R"({"time":"%Y-%m-%dT%H:%M:%S.%eZ","level":"%l","message":%v})",
                              spdlog::pattern_time_type::utc);
}

void set_position(std::string_view position) {
  const std::lock_guard lock(the_log().mutex);
  the_log().position = position;
}

void info(std::string_view message) { write(spdlog::level::info, message, {}); }
void info_about(std::string_view table, std::string_view message) {
  write(spdlog::level::info, message, {.table = table});
}
void error(std::string_view message, const Fields& fields) { write(spdlog::level::err, message, fields); }

void warn(std::string_view message, const Fields& fields) {
  Log& log = the_log();
  const std::lock_guard lock(log.mutex);
  if (log.warnings.size() >= max_remembered) log.warnings.clear();
  Repeats& repeats = log.warnings[std::string(message)];
  int left_out = 0;
  if (Clock::now() - repeats.since > period) left_out = std::exchange(repeats, {}).count - repeats_each_period;
  if (++repeats.count > repeats_each_period) return;
  log.write(spdlog::level::warn, left_out > 0 ? fmt::format("{} ({} more were left out)", message, left_out) : message,
            fields);
}

void warn_once(std::string_view message, const Fields& fields) {
  Log& log = the_log();
  const std::lock_guard lock(log.mutex);
  if (log.said.emplace(message).second) log.write(spdlog::level::warn, message, fields);
}

bool has_live_line() {
  const char* terminal = std::getenv("TERM");
  return the_log().format == Format::plain && isatty(STDERR_FILENO) != 0 &&
         (terminal == nullptr || terminal != std::string_view("dumb"));
}

// A line that wraps could not be taken back.
void show_live(std::string_view line) {
  winsize size{};
  ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
  Log& log = the_log();
  const std::lock_guard lock(log.mutex);
  if (line.empty() && log.live.empty()) return;
  log.live = line.substr(0, size.ws_col > 1 ? size.ws_col - 1U : line.size());
  for (char& c : log.live) c = c < ' ' || c > '~' ? '?' : c;
  log.draw();
}

}  // namespace detoast::log
