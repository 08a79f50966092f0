#pragma once

#include <atomic>
#include <thread>

#include "connectors/mysql/capture/options.h"
#include "connectors/mysql/catalog/server.h"

namespace detoast::mysql {

/// A named lock on the source, which one process of a pipeline holds. It locks no table and writes nothing. The server
/// takes it away from a process that has been silent for --server-timeout.
class Claim {
 public:
  /// The lock's name for a pipeline.
  static std::string name_of(std::string_view pipeline);

  /// Waits for it if the options say to stand by, and otherwise throws if it stays taken.
  Claim(const CaptureOptions& options, const StopFlag& stop);
  Claim(const Claim&) = delete;
  Claim& operator=(const Claim&) = delete;
  ~Claim() { closing_.request(); }

  /// Throws ErrorKind::transient once its session has ended.
  void check() const;
  std::int64_t session() const { return session_; }

 private:
  void keep_alive(std::chrono::milliseconds period);

  StopFlag closing_;
  Connection sql_;
  std::int64_t session_;
  std::atomic<bool> is_lost_ = false;
  std::jthread keeper_;
};

}  // namespace detoast::mysql
