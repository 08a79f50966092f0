#pragma once

#include <filesystem>
#include <set>

#include "processor/requests.h"

namespace detoast {

/// The requests left in a state folder, one file each. Leaving one needs no lock.
class RequestFolder final : public Requests {
 public:
  explicit RequestFolder(const std::filesystem::path& state_folder);

  /// The request is on disk when this returns.
  void leave(const ForgetRequest& request) const;

  std::vector<ForgetRequest> take() override;
  void settle() override;
  void put_back() override { taken_.clear(); }

 private:
  std::filesystem::path folder_;
  std::set<std::filesystem::path> taken_;
};

}  // namespace detoast
