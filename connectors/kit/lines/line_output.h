#pragma once

#include <chrono>
#include <filesystem>
#include <string>

#include "processor/base/file.h"
#include "processor/base/stop_flag.h"

namespace detoast {

/// Buffered lines on their way to a file, a pipe or a terminal. Any call may wait for a pipe's reader. Once a stop is
/// requested and that reader takes nothing for a few seconds, the call throws ErrorKind::stopped: what was written
/// since the last make_durable() must then be written again by the next run.
class LineOutput {
 public:
  /// "-" is stdout. Any other path is appended to, and created if need be. It waits for a FIFO to get a reader.
  static LineOutput open(const std::filesystem::path& path, const StopFlag& stop);

  /// For lines that no next run writes by itself. Giving up on a reader is then ErrorKind::failed, with this fix.
  void fail_if_abandoned(std::string fix) { abandoned_fix_ = std::move(fix); }

  /// Makes sure that the next line starts on a line of its own. An unfinished last line is removed if it starts like
  /// ours, with `line_start`: a crash tore it, and it will be written again. Any other is ended.
  void finish_last_line(std::string_view line_start);

  /// Goes on in a new file if this one has been moved away. A failure is a warning.
  void reopen();
  /// Has end_lines() move the file aside, under its name and the time, once it has this size. Returns false if the
  /// output is no file that can be moved.
  bool rotate_at(std::uint64_t size_bytes);

  /// Append to this, then call wrote().
  std::string& buffer() { return buffer_; }
  void wrote() {
    if (buffer_.size() >= flush_bytes) flush();
  }
  void flush();
  /// As wrote(), at a place where one file may end and the next begin.
  void end_lines();

  /// Flushes, and returns true if everything is safe: synced if this is a file, taken by the reader if it is a pipe.
  /// A reader that is attached but has stalled gives false, unless the run is `ending`.
  bool make_durable(bool ending);
  /// Flushes, and returns only once everything is safe, however long a reader stalls.
  void await_durable();

  const File& file() const { return file_; }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr std::size_t flush_bytes = std::size_t{128} << 10U;

  LineOutput(File file, const StopFlag& stop);
  void flush_to_reader();
  void switch_file();
  /// Returns how much of the buffer is written then. `written` is how much was before.
  std::size_t finish_line(std::size_t written);
  bool wait_until_read();
  /// Call it while the reader takes nothing. It warns of a long stall, and returns true if a stop must not wait longer.
  bool must_give_up();
  [[noreturn]] void give_up(bool is_torn) const;

  File file_;
  /// Empty unless it is a regular file that was opened by name.
  std::filesystem::path path_;
  std::string line_start_;
  std::uint64_t file_bytes_ = 0;
  std::uint64_t rotation_bytes_ = UINT64_MAX;
  /// What has been flushed ends within a line.
  bool is_within_line_ = false;
  const StopFlag* stop_;
  bool has_reader_;
  /// When the reader was last seen to take something, or was given something after it had taken all.
  Clock::time_point moved_at_;
  /// What the pipe held at the last look; negative if it has been written to since.
  int unread_bytes_ = -1;
  bool has_warned_ = false;
  std::string abandoned_fix_;
  std::string buffer_;
  bool durable_ = true;
};

}  // namespace detoast
