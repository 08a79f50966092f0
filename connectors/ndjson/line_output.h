#pragma once

#include <filesystem>
#include <string>

#include "processor/file.h"

namespace detoast {

/// Buffered lines on their way to a file, a pipe or a terminal.
class LineOutput {
 public:
  /// "-" is stdout. Any other path is appended to, and created if need be.
  static LineOutput open(const std::filesystem::path& path);

  /// Makes sure that the next line starts on a line of its own. An unfinished last line is removed if it starts like
  /// ours, with `line_start`: a crash tore it, and it will be written again. Any other is ended.
  void mend(std::string_view line_start);

  /// Append to this, then call wrote().
  std::string& buffer() { return buffer_; }
  void wrote() {
    if (buffer_.size() >= flush_bytes) flush();
  }
  void flush();

  /// Flushes, and returns true if everything is safe: synced if this is a file, taken by the reader if it is a pipe.
  /// A reader that is attached but has stalled gives false, unless the run is `ending`.
  bool make_durable(bool ending);

  const File& file() const { return file_; }

 private:
  static constexpr std::size_t flush_bytes = std::size_t{128} << 10U;

  explicit LineOutput(File file);
  bool wait_until_read();

  File file_;
  std::string buffer_;
  bool durable_ = true;
};

}  // namespace detoast
