#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "formats/connect/connect_schema.h"

namespace detoast {

/// How a JSON document becomes a Connect value. A field that is null, or an empty array, has no type.
struct Inference {
  static constexpr std::size_t max_depth = 100;

  bool keeps_nulls = false;
  bool keeps_empty_arrays = false;
};

struct InferredValue {
  ConnectSchema schema;
  /// With exactly the schema's fields, in its order. Numbers are as the document has them.
  std::string json;
};

/// As Debezium's outbox router expands a payload. Nothing if the text is no JSON object or array, is nested too deeply,
/// or has an array whose elements differ in type. `name` is that of the outermost struct.
std::optional<InferredValue> infer_value(std::string_view json, const std::string& name, const Inference& rules);

}  // namespace detoast
