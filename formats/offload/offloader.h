#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "formats/json/json_index.h"
#include "formats/offload/object_store.h"

namespace detoast {

/// Trades large values for references, and back. Both are JSON as events have it. A reference has its value's type, so
/// that it fits the same schema:
///
///   a string or bytes      "detoast/offload/HASH", which is base64 too
///   an array of those      ["detoast/offload/HASH"]
///   an array of numbers    the codes of those characters
///   a struct or a map      itself, with references for its large members
class Offloader {
 public:
  Offloader(std::unique_ptr<ObjectStore> store, std::size_t above_bytes)
      : store_(std::move(store)), above_bytes_(above_bytes) {}

  bool is_large(std::size_t json_bytes) const { return json_bytes > above_bytes_; }
  /// For a value in another encoding. Its JSON is at most about six times as long.
  bool may_be_large(std::size_t bytes) const { return is_large(6 * bytes); }
  /// Stores the value durably, unless that has been done, and returns its reference. Nothing if it is not large, or if
  /// its type has no reference.
  std::optional<std::string> offload(std::string_view json);
  /// Nothing if it is no reference. Throws ErrorKind::input if the value is missing or damaged.
  std::optional<std::string> resolve(std::string_view json);

 private:
  using Clock = std::chrono::steady_clock;
  using Trade = std::optional<std::string> (Offloader::*)(std::string_view);

  /// Returns the text of its reference.
  std::string store(std::string_view json);
  std::optional<std::string> trade_members(std::string_view object, Trade trade);

  std::unique_ptr<ObjectStore> store_;
  std::size_t above_bytes_;
  /// The objects that the store has lately been seen to have.
  std::set<std::string> stored_;
  Clock::time_point stored_since_ = Clock::now();
};

/// False for a text that has no reference in it, in any form.
bool may_have_reference(std::string_view text);

}  // namespace detoast
