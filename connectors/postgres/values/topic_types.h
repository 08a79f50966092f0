#pragma once

#include "connectors/postgres/client/types.h"
#include "connectors/postgres/values/temporal.h"
#include "formats/debezium/draft/column_decoder.h"

namespace detoast::postgres {

/// A column of a topic: its type, and those of the connector's ways to write that type which its JSON does not show.
struct TopicType {
  /// An array's element is left to the caller, with the hints for it.
  explicit TopicType(const ColumnHints& hints);

  Type type;
  bool is_vague = false;
  TimeUnit unit = TimeUnit::micros;
  /// Only the precision of the sink's column speaks for that unit.
  bool is_unit_guessed = false;
  /// These two are absent if a text can be either.
  std::optional<BinaryMode> binary;
  std::optional<bool> is_decimal_in_base64;
  /// Debezium has no mapping for the type, and writes its text as bytes.
  bool is_text_in_bytes = false;
  /// How many digits after the point the sink keeps.
  std::optional<int> max_scale;
};

}  // namespace detoast::postgres
