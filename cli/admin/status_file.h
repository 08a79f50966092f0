#pragma once

#include "cli/admin/condition.h"

namespace detoast::cli {

/// A pipeline's last known condition, in its state folder. Its counts are those of all runs. It is never synced, and
/// one that is damaged counts as none.
class StatusFile {
 public:
  static constexpr const char* name = "status.json";

  /// Reads the counts of the earlier runs.
  /// `sink` is the value of --sink, which is shown without its login and its parameters.
  StatusFile(const std::filesystem::path& state_folder, const std::string& sink);

  /// A failure is ignored: the store reports what is wrong with the disk.
  void write(Condition condition) const;
  /// The same at the end of a run, with the error that has ended it, if one has.
  void write_last(Condition condition, const std::optional<Error>& error) const;
  /// Where other commands find the pipeline's HTTP server.
  void set_admin(std::string address) { admin_ = std::move(address); }
  /// For a run that has failed before it had a status. It leaves alone a folder that is in use, or has no status.
  static void add_failure(const std::filesystem::path& state_folder, const Error& error);
  /// An empty object if there is none.
  static Json read(const std::filesystem::path& state_folder);

 private:
  Json status_of(Condition condition) const;

  std::filesystem::path path_;
  std::string admin_;
  std::string sink_;
  /// That of the run before, as JSON. It stands until this one has started.
  std::string earlier_error_;
  TableCounts earlier_;
  std::uint64_t earlier_dead_letters_ = 0;
};

}  // namespace detoast::cli
