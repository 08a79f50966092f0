#pragma once

#include <string>

#include "processor/model/record.h"

namespace detoast {

/// Names messages, so that a consumer can drop those that come twice.
///
/// A change has the same id in every run and every process. A row that is read from its table again is a new message,
/// since it may have other values, and since a backfill is meant to arrive.
class MessageIds {
 public:
  MessageIds();

  /// For the item's record with this index. It lives until the next call.
  std::string_view of(std::string_view pipeline, const Item& item, const Record& record, std::size_t index);

 private:
  std::string run_;
  std::uint64_t count_ = 0;
  std::string id_;
};

}  // namespace detoast
