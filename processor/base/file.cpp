#include "processor/base/file.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <system_error>

#include "detoast/error.h"

namespace detoast {
namespace {

struct stat status_of(const File& file) {
  struct stat status{};
  if (fstat(file.descriptor(), &status) != 0) file.fail("examine");
  return status;
}

/// True if the call that has just failed should be made again. Another process may have made the file non-blocking.
bool can_retry(int descriptor, short events) {
  if (errno != EAGAIN) return errno == EINTR;
  pollfd wanted{descriptor, events, 0};
  poll(&wanted, 1, -1);
  return true;
}

}  // namespace

File::File(const std::filesystem::path& path, int flags, unsigned mode)
    : descriptor_(open(path.c_str(), flags | O_CLOEXEC, mode)), name_(path.string()) {
  if (descriptor_ < 0) fail("open");
}

File File::standard(int descriptor, std::string name) {
  File file;
  file.name_ = std::move(name);
  file.descriptor_ = fcntl(descriptor, F_DUPFD_CLOEXEC, 3);
  if (file.descriptor_ < 0) file.fail("use");
  return file;
}

std::optional<File> File::open_pipe(const std::filesystem::path& path, std::string name) {
  File file;
  file.name_ = std::move(name);
  file.descriptor_ = open(path.c_str(), O_WRONLY | O_NONBLOCK | O_CLOEXEC);
  if (file.descriptor_ >= 0) return file;
  if (errno != ENXIO) file.fail("open");
  return std::nullopt;
}

File::~File() {
  if (descriptor_ >= 0) close(descriptor_);
}

bool File::is_regular() const { return S_ISREG(status_of(*this).st_mode); }
bool File::is_pipe() const { return S_ISFIFO(status_of(*this).st_mode); }
bool File::is_socket() const { return S_ISSOCK(status_of(*this).st_mode); }

bool File::is_same_file(const File& other) const {
  const struct stat a = status_of(*this);
  const struct stat b = status_of(other);
  return S_ISREG(a.st_mode) && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

std::size_t File::read(char* buffer, std::size_t size) const {
  for (;;) {
    const ssize_t count = ::read(descriptor_, buffer, size);
    if (count >= 0) return static_cast<std::size_t>(count);
    if (!can_retry(descriptor_, POLLIN)) fail("read");
  }
}

void File::write(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = ::write(descriptor_, bytes.data(), bytes.size());
    if (count >= 0) {
      bytes.remove_prefix(static_cast<std::size_t>(count));
    } else if (!can_retry(descriptor_, POLLOUT)) {
      fail("write to");
    }
  }
}

std::size_t File::write_some(std::string_view bytes, std::chrono::milliseconds wait) const {
  pollfd wanted{descriptor_, POLLOUT, 0};
  if (poll(&wanted, 1, static_cast<int>(wait.count())) <= 0) return 0;
  // A descriptor that blocks is only sure to take this much.
  const bool blocks = (fcntl(descriptor_, F_GETFL) & O_NONBLOCK) == 0;
  const std::size_t size = blocks ? std::min<std::size_t>(bytes.size(), PIPE_BUF) : bytes.size();
  const ssize_t count = ::write(descriptor_, bytes.data(), size);
  if (count < 0 && errno != EAGAIN && errno != EINTR) fail("write to");
  return static_cast<std::size_t>(std::max<ssize_t>(count, 0));
}

void File::sync() const {
  if (fdatasync(descriptor_) != 0) fail("sync");
}

void File::fail(std::string_view action) const {
  const int code = errno;
  const std::string cause = fmt::format("cannot {} {}: {}", action, name_, std::generic_category().message(code));
  switch (code) {
    case ENOSPC:
    case EDQUOT:
    case EFBIG:
      throw Error(ErrorKind::failed, cause, "Make room, then start again; nothing is lost");
    case EMFILE:
    case ENFILE:
      throw Error(ErrorKind::failed, cause, "Raise the limit on open files, as with ulimit -n");
    case EPIPE:
      throw Error(ErrorKind::failed, cause, "Its reader has closed it; start both again");
    case ENOENT:
    case ENOTDIR:
    case EISDIR:
      throw Error(ErrorKind::usage, cause, "Check the path");
    case EACCES:
    case EROFS:
      throw Error(ErrorKind::usage, cause, "Give this user access to it, or choose another path");
    default:
      throw Error(ErrorKind::failed, cause);
  }
}

std::string read_file(const std::filesystem::path& path, std::size_t max_bytes) {
  const File file(path, O_RDONLY);
  std::string contents;
  std::array<char, 4096> buffer{};
  while (const std::size_t count = file.read(buffer.data(), buffer.size())) {
    if (contents.append(buffer.data(), count).size() <= max_bytes) continue;
    throw Error(ErrorKind::usage, fmt::format("{} is larger than {} bytes", path.string(), max_bytes),
                "Check that it is the right file");
  }
  return contents;
}

void replace_file(const std::filesystem::path& path, std::string_view contents) {
  const std::string temporary = path.string() + ".tmp";
  const File file(temporary, O_WRONLY | O_CREAT | O_TRUNC, 0644);
  // What root leaves in a service's folder must be readable there, whatever its umask. The folder is what is private.
  fchmod(file.descriptor(), 0644);
  file.write(contents);
  file.sync();
  if (rename(temporary.c_str(), path.c_str()) != 0) file.fail("rename");
  sync_parent(path);
}

void sync_parent(const std::filesystem::path& path) {
  File(std::filesystem::absolute(path).parent_path(), O_RDONLY | O_DIRECTORY).sync();
}

}  // namespace detoast
