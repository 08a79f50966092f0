#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace detoast {

/// A schema of Kafka Connect's, from which both its JSON form and Avro's are made.
struct ConnectSchema {
  enum class Kind : std::uint8_t {
    boolean,
    int16,
    int32,
    int64,
    float32,
    float64,
    string,
    bytes,
    array,
    map,
    structure
  };

  /// As a field of a struct.
  ConnectSchema as(std::string field_name, bool optional) const;
  /// As JsonConverter writes it.
  void append_json(std::string& out) const;

  Kind kind = Kind::string;
  std::string name;
  /// Zero for none.
  int version = 0;
  std::vector<std::pair<std::string, std::string>> parameters;
  /// A struct's fields, an array's item, or a map's key and value.
  std::vector<ConnectSchema> parts;
  std::string doc;
  bool is_optional = false;
  /// As JSON; empty for none.
  std::string default_json;
  std::optional<std::string> field;
};

}  // namespace detoast
