#pragma once

#include <filesystem>
#include <mutex>
#include <set>
#include <string>

namespace detoast {

/// What a pipeline has made outside its state folder, so that a teardown removes that and nothing else.
class Ledger {
 public:
  static constexpr const char* file_name = "made.json";

  explicit Ledger(const std::filesystem::path& state_folder);

  /// It is on disk when this returns, so call it before the thing is made. Any thread may.
  void add(const std::string& entry);
  /// Not while another thread may add one.
  const std::set<std::string>& entries() const { return entries_; }

 private:
  std::filesystem::path path_;
  std::mutex mutex_;
  std::set<std::string> entries_;
};

}  // namespace detoast
