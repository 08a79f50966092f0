#include "connectors/ndjson/line_output.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <thread>
#include <utility>

#include "detoast/error.h"

namespace detoast {
namespace {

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

}  // namespace

LineOutput::LineOutput(File file) : file_(std::move(file)) {
#ifdef F_SETPIPE_SZ
  // With less room than a flush needs, writer and reader take turns for every 64 KiB. The system may refuse.
  if (file_.is_pipe()) fcntl(file_.descriptor(), F_SETPIPE_SZ, static_cast<int>(2 * flush_bytes));
#endif
}

LineOutput LineOutput::open(const std::filesystem::path& path) {
  if (path == "-") return LineOutput(File::standard(STDOUT_FILENO, "stdout"));
  File file(path, O_WRONLY | O_CREAT | O_APPEND, 0666);
  if (file.is_regular()) {
    if (flock(file.descriptor(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
      throw Error(ErrorKind::usage, fmt::format("{} is already being written to", path.string()),
                  "Give each output a file of its own");
    }
    sync_parent(path);
  }
  return LineOutput(std::move(file));
}

void LineOutput::mend(std::string_view line_start) {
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
  file_.write(buffer_);
  buffer_.clear();
}

bool LineOutput::make_durable(bool ending) {
  flush();
  if (durable_) return true;
  if (file_.is_regular()) file_.sync();
  durable_ = !file_.is_pipe() || wait_until_read() || ending;
  return durable_;
}

// What a pipe still holds is lost if its reader goes away.
bool LineOutput::wait_until_read() {
  using Clock = std::chrono::steady_clock;
  constexpr std::chrono::seconds patience{1};
  std::chrono::microseconds pause{50};
  Clock::time_point moved_at;
  for (int before = -1;;) {
    pollfd state{file_.descriptor(), 0, 0};
    poll(&state, 1, 0);
    int unread = 0;
    if (ioctl(file_.descriptor(), FIONREAD, &unread) != 0 || unread == 0) return true;
    if ((state.revents & POLLERR) != 0) {
      errno = EPIPE;
      file_.fail("write to");
    }
    if (std::exchange(before, unread) != unread) moved_at = Clock::now();
    if (Clock::now() - moved_at > patience) return false;
    std::this_thread::sleep_for(pause);
    pause = std::min<std::chrono::microseconds>(pause * 2, std::chrono::milliseconds(10));
  }
}

}  // namespace detoast
