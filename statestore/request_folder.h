#pragma once

#include <filesystem>
#include <set>
#include <string_view>
#include <vector>

#include "processor/model/requests.h"

namespace detoast {

/// The requests left in a state folder, one file each. Leaving one needs no lock.
class RequestFolder final : public Requests {
 public:
  explicit RequestFolder(const std::filesystem::path& state_folder);

  /// The request is on disk when this returns.
  void leave(const ForgetRequest& request) const;
  void leave(const BackfillRequest& request) const;

  /// Those that have been left, and not yet carried out.
  static std::size_t count_backfills(const std::filesystem::path& state_folder);

  std::vector<ForgetRequest> take() override;
  std::vector<BackfillRequest> take_backfills() override;
  void settle() override;
  void put_back() override { taken_.clear(); }

 private:
  void write(std::string_view extension, const std::string& body) const;
  /// The files of one kind that are new, oldest first.
  std::vector<std::filesystem::path> take_files(std::string_view extension);

  std::filesystem::path folder_;
  std::set<std::filesystem::path> taken_;
};

}  // namespace detoast
