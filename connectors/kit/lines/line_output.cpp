#include "connectors/kit/lines/line_output.h"

#include <fcntl.h>
#include <fmt/chrono.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <thread>
#include <utility>

#include "detoast/error.h"
#include "processor/base/log.h"

namespace detoast {
namespace {

constexpr std::string_view stdout_name = "stdout";
constexpr std::chrono::milliseconds stop_check_interval{50};
// A reader that takes nothing for this long has stalled.
constexpr std::chrono::seconds stall{3};

std::string read_at(const File& file, off_t offset, off_t size) {
  std::string bytes(static_cast<std::size_t>(size), '\0');
  if (pread(file.descriptor(), bytes.data(), bytes.size(), offset) != size) file.fail("read");
  return bytes;
}

off_t start_of_last_line(const File& file, off_t end) {
  constexpr off_t block = off_t{64} << 10;
  while (end > 0) {
    const off_t begin = std::max<off_t>(end - block, 0);
    const std::size_t newline = read_at(file, begin, end - begin).rfind('\n');
    if (newline != std::string::npos) return begin + static_cast<off_t>(newline) + 1;
    end = begin;
  }
  return 0;
}

/// Other processes share stdout's flags, so a pipe is opened anew to make it non-blocking, where the system allows it.
File open_stdout() {
  File shared = File::standard(STDOUT_FILENO, std::string(stdout_name));
  const std::string path = fmt::format("/proc/self/fd/{}", shared.descriptor());
  if (!shared.is_pipe() || access(path.c_str(), W_OK) != 0) return shared;
  std::optional<File> own = File::open_pipe(path, shared.name());
  return own ? std::move(*own) : std::move(shared);
}

File open_fifo(const std::filesystem::path& path, const StopFlag& stop) {
  for (bool is_first = true;; is_first = false) {
    if (std::optional<File> file = File::open_pipe(path, path.string())) return std::move(*file);
    if (is_first) log::info(fmt::format("waiting for a reader of {}", path.string()));
    if (stop.requested())
      throw Error(ErrorKind::stopped, fmt::format("stopped before {} had a reader", path.string()), "Start its reader");
    std::this_thread::sleep_for(stop_check_interval);
  }
}

File open_to_append(const std::filesystem::path& path) {
  File file(path, O_WRONLY | O_CREAT | O_APPEND, 0666);
  if (!file.is_regular()) return file;
  if (flock(file.descriptor(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    throw Error(ErrorKind::usage, fmt::format("{} is already being written to", path.string()),
                "Give each output a file of its own");
  }
  sync_parent(path);
  return file;
}

}  // namespace

LineOutput::LineOutput(File file, const StopFlag& stop)
    : file_(std::move(file)), stop_(&stop), has_reader_(file_.is_pipe() || file_.is_socket()) {
#ifdef F_SETPIPE_SZ
  // With less room than a flush needs, writer and reader take turns for every 64 KiB. The system may refuse.
  if (file_.is_pipe()) fcntl(file_.descriptor(), F_SETPIPE_SZ, static_cast<int>(2 * flush_bytes));
#endif
}

LineOutput LineOutput::open(const std::filesystem::path& path, const StopFlag& stop) {
  if (path == "-") return {open_stdout(), stop};
  if (std::error_code error; std::filesystem::is_fifo(path, error)) return {open_fifo(path, stop), stop};
  LineOutput output(open_to_append(path), stop);
  if (output.file_.is_regular()) output.path_ = path;
  return output;
}

void LineOutput::switch_file() {
  File next = open_to_append(path_);
  file_ = std::move(next);
  finish_last_line(std::string(line_start_));
  file_bytes_ = static_cast<std::uint64_t>(lseek(file_.descriptor(), 0, SEEK_END));
}

void LineOutput::reopen() {
  std::error_code error;
  if (path_.empty() || std::filesystem::equivalent(path_, fmt::format("/proc/self/fd/{}", file_.descriptor()), error))
    return;
  make_durable(false);
  try {
    switch_file();
    log::info(fmt::format("reopened {}", path_.string()));
  } catch (const Error& failure) {
    log::warn(fmt::format("going on in the file that was moved away: {}", failure.what()));
  }
}

bool LineOutput::rotate_at(std::uint64_t size_bytes) {
  if (std::error_code error; path_.empty() || std::filesystem::is_symlink(path_, error)) return false;
  rotation_bytes_ = size_bytes;
  file_bytes_ = static_cast<std::uint64_t>(lseek(file_.descriptor(), 0, SEEK_END));
  return true;
}

void LineOutput::end_lines() {
  if (file_bytes_ + buffer_.size() < rotation_bytes_) return wrote();
  make_durable(false);
  const auto now = std::chrono::system_clock::now();
  const std::string aside =
      fmt::format("{}.{:%Y%m%dT%H%M%S}.{:06}Z", path_.string(), fmt::gmtime(std::chrono::system_clock::to_time_t(now)),
                  now.time_since_epoch() / std::chrono::microseconds(1) % 1'000'000);
  // Someone else may have moved it.
  if (rename(path_.c_str(), aside.c_str()) != 0 && errno != ENOENT) file_.fail("rotate");
  switch_file();
}

void LineOutput::finish_last_line(std::string_view line_start) {
  line_start_ = line_start;
  if (!file_.is_regular() || (fcntl(file_.descriptor(), F_GETFL) & O_APPEND) == 0) return;
  const off_t size = lseek(file_.descriptor(), 0, SEEK_END);
  // Our own descriptor cannot read, and for stdout there is no other name.
  const std::string name = fmt::format("/proc/self/fd/{}", file_.descriptor());
  if (size <= 0 || access(name.c_str(), R_OK) != 0) return;
  const File readable(name, O_RDONLY);
  const off_t start = start_of_last_line(readable, size);
  if (start == size) return;
  const std::string head = read_at(readable, start, std::min(size - start, static_cast<off_t>(line_start.size())));
  // A power cut can leave zeros in place of the bytes.
  if (!head.empty() && (line_start.starts_with(head) || head[0] == '\0')) {
    if (ftruncate(file_.descriptor(), start) != 0) file_.fail("truncate");
  } else {
    file_.write("\n");
  }
}

void LineOutput::flush() {
  if (buffer_.empty()) return;
  durable_ = false;
  has_reader_ ? flush_to_reader() : file_.write(buffer_);
  file_bytes_ += buffer_.size();
  is_within_line_ = buffer_.back() != '\n';
  buffer_.clear();
}

void LineOutput::flush_to_reader() {
  moved_at_ = Clock::now();
  unread_bytes_ = -1;
  for (std::size_t written = 0; written < buffer_.size();) {
    if (const std::size_t count = file_.write_some(std::string_view(buffer_).substr(written), stop_check_interval)) {
      written += count;
      moved_at_ = Clock::now();
    } else if (must_give_up()) {
      written = finish_line(written);
      const bool is_torn = written > 0 ? buffer_[written - 1] != '\n' : is_within_line_;
      buffer_.erase(0, written);
      give_up(is_torn);
    }
  }
}

// A reader that outlives this run would get the next run's first line joined to a torn one.
std::size_t LineOutput::finish_line(std::size_t written) {
  if (written == 0 || buffer_[written - 1] == '\n') return written;
#ifdef F_SETPIPE_SZ
  constexpr int largest_unprivileged_pipe_bytes = 1 << 20;
  fcntl(file_.descriptor(), F_SETPIPE_SZ, largest_unprivileged_pipe_bytes);
#endif
  const std::size_t end = std::min(buffer_.find('\n', written), buffer_.size() - 1) + 1;
  while (written < end) {
    const std::size_t count = file_.write_some(std::string_view(buffer_).substr(written, end - written), {});
    if (count == 0) break;
    written += count;
  }
  return written;
}

bool LineOutput::must_give_up() {
  const bool has_stalled = Clock::now() - moved_at_ > stall;
  // A pager on stdout stalls as a matter of course.
  if (!std::exchange(has_warned_, has_stalled) && has_stalled && !stop_->requested() && file_.name() != stdout_name)
    log::warn(fmt::format("the reader of {} takes nothing; waiting for it", file_.name()));
  return has_stalled && stop_->requested();
}

void LineOutput::give_up(bool is_torn) const {
  const std::string cause = fmt::format("stopped while the reader of {} took nothing{}", file_.name(),
                                        is_torn ? ", and its last line is cut short" : "");
  if (!abandoned_fix_.empty()) throw Error(ErrorKind::failed, cause, abandoned_fix_);
  log::warn(cause + ". Nothing is lost: the next start writes those lines again");
  throw Error(ErrorKind::stopped, cause);
}

bool LineOutput::make_durable(bool ending) {
  flush();
  if (durable_) return true;
  if (file_.is_regular()) file_.sync();
  durable_ = !file_.is_pipe() || wait_until_read() || ending;
  return durable_;
}

void LineOutput::await_durable() {
  while (!make_durable(false)) {
    if (must_give_up()) give_up(false);
  }
}

// What a pipe still holds is lost if its reader goes away.
bool LineOutput::wait_until_read() {
  constexpr std::chrono::seconds patience{1};
  const Clock::time_point began = Clock::now();
  for (std::chrono::microseconds pause{50};;) {
    pollfd state{file_.descriptor(), 0, 0};
    poll(&state, 1, 0);
    int unread = 0;
    if (ioctl(file_.descriptor(), FIONREAD, &unread) != 0 || unread == 0) return true;
    if ((state.revents & POLLERR) != 0) {
      errno = EPIPE;
      file_.fail("write to");
    }
    if (std::exchange(unread_bytes_, unread) != unread) moved_at_ = Clock::now();
    if (Clock::now() - std::max(began, moved_at_) > patience) return false;
    std::this_thread::sleep_for(pause);
    pause = std::min<std::chrono::microseconds>(pause * 2, std::chrono::milliseconds(10));
  }
}

}  // namespace detoast
