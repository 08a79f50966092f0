#include "processor/base/server_watch.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <linux/tcp.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <condition_variable>
#include <future>
#include <mutex>
#include <set>
#include <thread>
#include <utility>

#include "processor/base/codes.h"
#include "processor/base/log.h"

namespace detoast {

using std::chrono::milliseconds;

struct ServerWatch::Silence {
  /// Changes with any sign of life.
  std::uint64_t signs = 0;
  /// Counted in the watcher's rounds, so that the time does not count in which this process was frozen.
  milliseconds length{};
  milliseconds diagnosed_at{};
  std::future<Diagnosis> asked;
  std::optional<Diagnosis> diagnosis;
  /// What the operator is shown; empty while the wait is no obstacle.
  std::string obstacle;
};

class ServerWatch::Watcher {
 public:
  // The log must outlast the thread, so it is made first.
  static Watcher& get() {
    log::has_live_line();
    static Watcher instance;
    return instance;
  }

  void add(ServerWatch& watch) {
    const std::lock_guard lock(mutex);
    if (!thread_.joinable()) thread_ = std::jthread([this](const std::stop_token& stop) { run(stop); });
    watches.insert(&watch);
  }

  std::mutex mutex;
  std::set<ServerWatch*> watches;
  milliseconds timeout{30'000};
  /// Zero for no limit.
  milliseconds working_timeout{};
  std::uint64_t cuts = 0;

 private:
  static std::uint64_t signs_of(const ServerWatch& watch) {
    tcp_info info{};
    socklen_t size = sizeof info;
    getsockopt(watch.socket_, IPPROTO_TCP, TCP_INFO, &info, &size);
    return watch.answers_ + info.tcpi_bytes_received + (watch.is_stream_ ? 0 : info.tcpi_bytes_acked);
  }

  void run(const std::stop_token& stop) {
    std::condition_variable_any never;
    std::unique_lock lock(mutex);
    for (;;) {
      const milliseconds round = std::min(timeout / 12, milliseconds(1000));
      if (never.wait_for(lock, stop, round, [&] { return stop.stop_requested(); })) return;
      for (ServerWatch* watch : watches) look_at(*watch, round);
    }
  }

  void look_at(ServerWatch& watch, milliseconds round) {
    const char* const awaited = watch.awaited_;
    pollfd input{watch.socket_, POLLIN, 0};
    if (awaited == nullptr || watch.cut_ || poll(&input, 1, 0) != 0) return watch.silence_.reset();
    const std::uint64_t signs = signs_of(watch);
    if (!watch.silence_ || watch.silence_->signs != signs) {
      watch.silence_ = std::make_unique<Silence>(signs);
      return;
    }
    Silence& silence = *watch.silence_;
    silence.length += round;
    const bool is_news = take_diagnosis(watch);
    const Diagnosis diagnosis = silence.diagnosis.value_or(Diagnosis{false, "it does not answer"});
    const std::string text = fmt::format("waiting for {} from {}: {}", awaited, watch.server_, diagnosis.text);
    const char* const code = diagnosis.is_working ? codes::long_wait : codes::server_silent;
    if (is_news && !watch.is_hushed_) log::warn(text, {code});
    silence.obstacle = silence.length >= timeout || (silence.diagnosis && !diagnosis.is_working) ? text : "";
    const milliseconds limit = diagnosis.is_working ? working_timeout : timeout;
    if (limit.count() == 0 || silence.length < limit) return;
    if (diagnosis.is_working) working_timeout *= 2;
    watch.cut_ = Error(ErrorKind::transient,
                       fmt::format("gave up after {} s of {}", silence.length / std::chrono::seconds(1), text))
                     .coded(code);
    cuts += watch.is_hushed_ ? 0 : 1;
    shutdown(watch.socket_, SHUT_RDWR);
  }

  /// Returns true if the diagnosis has changed.
  bool take_diagnosis(ServerWatch& watch) const {
    Silence& silence = *watch.silence_;
    if (!silence.asked.valid()) {
      if (watch.is_hushed_ || silence.length - silence.diagnosed_at < timeout / 3) return false;
      silence.diagnosed_at = silence.length;
      std::packaged_task<Diagnosis(std::chrono::seconds, bool)> ask(watch.diagnose_);
      silence.asked = ask.get_future();
      std::thread(std::move(ask), std::chrono::ceil<std::chrono::seconds>(timeout / 3), watch.is_stream_.load())
          .detach();
    }
    if (silence.asked.wait_for(milliseconds(0)) != std::future_status::ready) return false;
    const std::optional<Diagnosis> before = std::exchange(silence.diagnosis, silence.asked.get());
    return !before || before->text != silence.diagnosis->text;
  }

  std::jthread thread_;
};

// The library may close its descriptor at any time, and the number may then be another socket's.
ServerWatch::ServerWatch(int socket, std::string server, Diagnose diagnose)
    : socket_(fcntl(socket, F_DUPFD_CLOEXEC, 0)), server_(std::move(server)), diagnose_(std::move(diagnose)) {
  Watcher::get().add(*this);
}

ServerWatch::~ServerWatch() {
  const std::lock_guard lock(Watcher::get().mutex);
  Watcher::get().watches.erase(this);
  close(socket_);
}

void ServerWatch::set_obstacle(std::string text) {
  const std::lock_guard lock(Watcher::get().mutex);
  obstacle_ = std::move(text);
}

std::optional<Error> ServerWatch::why_cut() const {
  const std::lock_guard lock(Watcher::get().mutex);
  return cut_;
}

void ServerWatch::set_timeout(milliseconds timeout) {
  const std::lock_guard lock(Watcher::get().mutex);
  Watcher::get().timeout = timeout;
  Watcher::get().working_timeout = 10 * timeout;
}

milliseconds ServerWatch::timeout() {
  const std::lock_guard lock(Watcher::get().mutex);
  return Watcher::get().timeout;
}

std::vector<std::string> ServerWatch::obstacles() {
  const std::lock_guard lock(Watcher::get().mutex);
  std::set<std::string> all;
  for (const ServerWatch* watch : Watcher::get().watches) {
    if (!watch->is_hushed_ && watch->silence_ && !watch->silence_->obstacle.empty())
      all.insert(watch->silence_->obstacle);
    if (!watch->obstacle_.empty()) all.insert(watch->obstacle_);
  }
  return {all.begin(), all.end()};
}

std::uint64_t ServerWatch::cuts() {
  const std::lock_guard lock(Watcher::get().mutex);
  return Watcher::get().cuts;
}

}  // namespace detoast
