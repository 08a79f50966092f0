#pragma once

#include <optional>
#include <string_view>

#include "connectors/kafka/client/owned.h"

namespace detoast::kafka {

/// A record's headers, in order. Names may repeat, and a null value is not an empty one.
class Headers {
 public:
  struct Header {
    std::string_view name;
    std::optional<std::string_view> value;
  };

  Headers() = default;
  explicit Headers(rd_kafka_headers_s* list) : list_(list) {}

  std::size_t size() const;
  /// Valid until the headers change.
  Header operator[](std::size_t index) const;
  /// An upper bound on what they take in a record.
  std::size_t size_bytes() const;

  void add(std::string_view name, std::optional<std::string_view> value);
  void remove(std::string_view name);
  Headers copy() const;

  rd_kafka_headers_s* get() const { return list_.get(); }
  rd_kafka_headers_s* release() { return list_.release(); }

 private:
  Owned<rd_kafka_headers_s> list_;
};

}  // namespace detoast::kafka
