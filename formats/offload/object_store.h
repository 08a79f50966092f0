#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "processor/base/stop_flag.h"

namespace detoast {

/// Objects that never change, each named by the SHA-256 of its bytes in hex. An outage is ErrorKind::transient.
class ObjectStore {
 public:
  /// The largest that is read.
  static constexpr std::size_t max_object_bytes = std::size_t{2} << 30U;

  virtual ~ObjectStore() = default;

  virtual bool has(const std::string& name) = 0;
  /// It is durable on return.
  virtual void put(const std::string& name, std::string_view bytes) = 0;
  /// Nothing if there is no such object.
  virtual std::optional<std::string> get(const std::string& name) = 0;
};

/// `url` is a folder's path, file:///DIR or s3://BUCKET/PREFIX. Throws ErrorKind::usage if it is unfit. It does not
/// connect.
std::unique_ptr<ObjectStore> open_object_store(const std::string& url, const StopFlag& stop);
/// It takes its keys, region and endpoint from AWS's environment variables.
std::unique_ptr<ObjectStore> open_s3_store(std::string_view bucket_and_prefix, const StopFlag& stop);

std::string sha256_hex(std::string_view bytes);

}  // namespace detoast
