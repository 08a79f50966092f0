#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "processor/base/file.h"

namespace detoast::iceberg {

/// Records in the order of their keys and, for one key, with the highest number first. Those that do not fit in memory
/// go to files that have no name, so a crash leaves none behind.
class SortedRecords {
 public:
  struct Record {
    std::string_view key;
    std::uint64_t number;
    std::string_view value;
  };
  /// Returns false to end the visit. The views die when it returns.
  using Visitor = std::function<bool(const Record& record)>;

  SortedRecords(std::filesystem::path folder, std::size_t memory_bytes)
      : folder_(std::move(folder)), memory_bytes_(memory_bytes) {}

  void add(const Record& record);
  /// Visits those whose keys start with `prefix`.
  void visit(std::string_view prefix, const Visitor& visitor);
  std::uint64_t size_bytes() const { return size_bytes_; }

 private:
  class Cursor;
  struct Run {
    File file;
    std::uint64_t size_bytes = 0;
    /// How many merges its records have been through.
    int level = 0;
    /// The keys and the offsets of some of its records.
    std::vector<std::pair<std::string, std::uint64_t>> marks;
  };

  void sort(bool all);
  void merge(std::size_t first_run, bool with_memory, std::string_view prefix, const Visitor& visitor) const;
  Run write_run(std::size_t first_run, bool with_memory) const;
  void spill();

  std::filesystem::path folder_;
  std::size_t memory_bytes_;
  std::uint64_t size_bytes_ = 0;
  std::string memory_;
  /// Where each record of `memory_` starts. The first `sorted_` are in order.
  std::vector<std::uint32_t> starts_;
  std::size_t sorted_ = 0;
  std::vector<Run> runs_;
};

}  // namespace detoast::iceberg
