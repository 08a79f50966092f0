#pragma once

#include <chrono>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace detoast {

/// An open file descriptor, with a name for error messages. Failures throw an Error that gives the fix.
class File {
 public:
  File() = default;
  /// `flags` are open(2)'s. A new file can be read by its owner only if `mode` is left alone.
  File(const std::filesystem::path& path, int flags, unsigned mode = 0600);
  /// Duplicates one of the standard streams.
  static File standard(int descriptor, std::string name);
  /// Takes over a descriptor that is open already.
  static File adopt(int descriptor, std::string name) {
    File file;
    file.descriptor_ = descriptor;
    file.name_ = std::move(name);
    return file;
  }
  /// Opens a pipe for write_some(), without waiting for a reader. Returns nothing while it has none.
  static std::optional<File> open_pipe(const std::filesystem::path& path, std::string name);

  File(File&& other) noexcept { *this = std::move(other); }
  File& operator=(File&& other) noexcept {
    std::swap(descriptor_, other.descriptor_);
    std::swap(name_, other.name_);
    return *this;
  }
  ~File();

  int descriptor() const { return descriptor_; }
  const std::string& name() const { return name_; }
  bool is_regular() const;
  bool is_pipe() const;
  bool is_socket() const;
  bool is_same_file(const File& other) const;

  /// Returns zero at the end of the file.
  std::size_t read(char* buffer, std::size_t size) const;
  void write(std::string_view bytes) const;
  /// Writes what a pipe or socket has room for, and returns its size: zero if no room came within `wait`.
  std::size_t write_some(std::string_view bytes, std::chrono::milliseconds wait) const;
  void sync() const;

  /// Throws for the call that has just set errno. `action` is a verb, such as "write to".
  [[noreturn]] void fail(std::string_view action) const;

 private:
  int descriptor_ = -1;
  std::string name_;
};

/// Throws ErrorKind::usage if the file is larger than `max_bytes`.
std::string read_file(const std::filesystem::path& path, std::size_t max_bytes = std::size_t{1} << 20U);
/// Gives the file these contents, whole or not at all, and durably. It goes through a file of its name plus ".tmp".
void replace_file(const std::filesystem::path& path, std::string_view contents);
/// Makes the creation of `path` durable.
void sync_parent(const std::filesystem::path& path);

}  // namespace detoast
