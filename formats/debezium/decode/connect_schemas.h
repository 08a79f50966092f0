#pragma once

#include <cstdint>
#include <string_view>
#include <unordered_map>

#include "formats/connect/schema_mask.h"
#include "processor/base/string_map.h"
#include "processor/model/event.h"

namespace detoast {

/// What a Kafka Connect schema says about one column.
struct FieldSchema {
  /// Differs between types whose values mean different things; never zero.
  std::uint32_t type = 1;
  /// A bit for each MarkerForm that the column can hold.
  std::uint16_t marker_forms = 0;
  SchemaMask mask;

  bool allows(MarkerForm form) const { return (marker_forms >> static_cast<unsigned>(form) & 1U) != 0; }
};

/// Parses the schemas that JsonConverter writes beside each payload, once each.
class ConnectSchemas {
 public:
  using Fields = StringMap<FieldSchema>;

  /// The columns of an envelope's `after`, or of a flattened record. Valid until the next call. A schema of another
  /// shape has none.
  const Fields& columns(std::string_view schema_json, bool is_envelope);

 private:
  std::unordered_map<std::uint64_t, Fields> by_hash_;
  std::size_t cached_fields_ = 0;
};

}  // namespace detoast
