#pragma once

#include <cstdio>
#include <memory>

#include "connectors/mysql/binlog/events.h"

namespace detoast::mysql {

/// Holds the events of one transaction until its end is known: in memory, or beyond 1 MiB in a file without a name.
class Spool {
 public:
  struct Entry {
    LogEvent event;
    /// Counts the transaction's events, also those that are not kept.
    std::uint32_t ordinal = 0;
    /// Its rows are those of a REPLACE. MariaDB logs that as an update without the columns that it resets.
    bool replaces = false;
  };

  /// `folder` is where that file is made.
  explicit Spool(std::string folder) : folder_(std::move(folder)) {}

  void add(const Entry& entry);
  std::uint64_t size_bytes() const { return size_; }
  bool is_in_memory() const { return file_ == nullptr; }
  /// Takes back what was added since it had this size.
  void shrink_to(std::uint64_t size_bytes);
  void clear();

  /// Each entry once, in order; null after the last. It lives until the next call. None can be added meanwhile.
  const Entry* next();

 private:
  void write(std::string_view bytes);
  std::string_view read(std::size_t size);
  [[noreturn]] void fail() const;

  std::string folder_;
  std::string memory_;
  std::shared_ptr<std::FILE> file_;
  std::uint64_t size_ = 0, read_ = 0;
  Entry entry_;
};

}  // namespace detoast::mysql
