#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace detoast {

// The names of Connect's own logical types.
inline constexpr const char* connect_decimal = "org.apache.kafka.connect.data.Decimal";
inline constexpr const char* connect_date = "org.apache.kafka.connect.data.Date";
inline constexpr const char* connect_time = "org.apache.kafka.connect.data.Time";
inline constexpr const char* connect_timestamp = "org.apache.kafka.connect.data.Timestamp";

/// A schema of Kafka Connect's, from which those of JSON, Avro and Protobuf are made.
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
    structure,
    int8
  };

  /// As a field of a struct.
  ConnectSchema as(std::string field_name, bool optional) const;
  /// The parameter of this name.
  std::optional<int> number(std::string_view parameter) const;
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
