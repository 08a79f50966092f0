#pragma once

#include "cli/admin/condition.h"

namespace detoast::cli {

/// A pipeline's last known condition, in its state folder. Its counts are those of all runs. It is never synced, and
/// one that is damaged counts as none.
class StatusFile {
 public:
  static constexpr const char* name = "status.json";

  /// Reads the counts of the earlier runs.
  explicit StatusFile(const std::filesystem::path& state_folder);

  /// A failure is ignored: the store reports what is wrong with the disk.
  void write(Condition condition) const;
  /// An empty object if there is none.
  static Json read(const std::filesystem::path& state_folder);

 private:
  std::filesystem::path path_;
  TableCounts earlier_;
  std::uint64_t earlier_dead_letters_ = 0;
};

}  // namespace detoast::cli
