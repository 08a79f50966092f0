#pragma once

#include <chrono>

#include "connectors/iceberg/format/metadata.h"
#include "formats/registry/http.h"

namespace detoast::iceberg {

/// Requests to a REST catalog, with its login.
class RestClient {
 public:
  struct Answer {
    long status = 0;
    /// Null if there is none.
    Json body;
  };

  RestClient(const std::string& url, const Properties& properties);

  /// `path` follows /v1/. It throws unless the status is a success or one of `expected`.
  Answer call(const char* method, const std::string& path, const Json& body, std::initializer_list<long> expected = {});
  std::string escape(std::string_view text) const { return http_.escape(text); }

 private:
  void log_in();

  // A stop waits for the last commit, so it does not cut requests short. Each has a time limit.
  StopFlag never_;
  Properties properties_;
  std::string url_;
  registry::Http http_;
  std::chrono::steady_clock::time_point renew_at_;
};

}  // namespace detoast::iceberg
