#include "processor/base/command_output.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <system_error>

#include "detoast/error.h"

namespace detoast {
namespace {

/// In a process group of its own. Returns an error number.
int spawn_shell(std::string command, int output, pid_t& child) {
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&files, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
  posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  // A library's thread has all signals blocked, and a child would too.
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK);
  std::string shell = "/bin/sh";
  std::string flag = "-c";
  const std::array<char*, 4> words{shell.data(), flag.data(), command.data(), nullptr};
  const int error = posix_spawn(&child, shell.c_str(), &files, &attributes, words.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  return error;
}

}  // namespace

std::string command_output(const std::string& command, const std::string& title, std::chrono::seconds patience) {
  constexpr std::size_t max_output_bytes = std::size_t{64} << 10U;
  std::array<int, 2> ends{-1, -1};
  pid_t child = 0;
  const int error = pipe2(ends.data(), O_CLOEXEC) != 0 ? errno : spawn_shell(command, ends[1], child);
  close(ends[1]);
  std::string output;
  std::string failure = error == 0 ? "" : "cannot be started: " + std::generic_category().message(error);
  const auto deadline = std::chrono::steady_clock::now() + patience;
  int status = 0;
  for (bool has_ended = false; failure.empty();) {
    std::array<char, 4096> bytes{};
    pollfd input{ends[0], POLLIN, 0};
    const ssize_t count = poll(&input, 1, has_ended ? 0 : 10) > 0 ? read(ends[0], bytes.data(), bytes.size()) : -1;
    if (count > 0) output.append(bytes.data(), static_cast<std::size_t>(count));
    if (count <= 0 && has_ended) break;
    has_ended = has_ended || waitpid(child, &status, WNOHANG) != 0;
    if (count == 0 && !has_ended) poll(nullptr, 0, 2);
    if (output.size() > max_output_bytes) failure = "prints more than 64 KiB";
    if (std::chrono::steady_clock::now() > deadline)
      failure = fmt::format("has not ended after {} s", patience.count());
    if (failure.empty() || has_ended) continue;
    kill(-child, SIGKILL);
    waitpid(child, &status, 0);
  }
  close(ends[0]);
  if (failure.empty() && status == 0) return output;
  if (failure.empty())
    failure = WIFEXITED(status) ? fmt::format("has failed with exit code {}", WEXITSTATUS(status)) : "was killed";
  throw Error(ErrorKind::transient, fmt::format("{} {}", title, failure), "Run it by hand, as this user, to see why");
}

}  // namespace detoast
