#pragma once

#include <cstdint>
#include <deque>
#include <span>
#include <string>
#include <vector>

#include "formats/connect/schema_mask.h"

namespace detoast::avro {

/// Deeper schemas are refused, and so are recursive ones. That bounds every walk.
inline constexpr int max_depth = 64;

enum class Kind : std::uint8_t {
  null,
  boolean,
  int32,
  int64,
  float32,
  float64,
  enumeration,
  fixed,
  bytes,
  string,
  array,
  map,
  record,
  choice
};

/// A type. A union is a `choice`.
struct Node {
  Kind kind = Kind::null;
  /// A record's fields, a union's branches, or the item of an array or a map.
  std::vector<const Node*> parts;
  /// A record's field names, or an enum's symbols.
  std::vector<std::string> names;
  /// Those of a record's fields that take any bytes.
  std::vector<const Node*> filled_parts;
  std::size_t fixed_bytes = 0;
  /// Its values take no bytes at all.
  bool is_empty = false;
  int depth = 1;
  /// Equal for two types only if the bytes of one are the same value in the other. Defaults and the names of records
  /// do not count.
  std::uint64_t signature = 0;
  SchemaMask mask;
  /// What Connect's converters say of the type that it stands for.
  std::string connect_name;
  std::vector<std::pair<std::string, std::string>> connect_parameters;
};

/// A type as a nullable column has it: T, or a union of T and null in either order.
struct Nullable {
  explicit Nullable(const Node& node);

  /// The node itself, if it is no such union.
  const Node* value;
  /// Negative unless it is such a union.
  int null_branch = -1;

  int value_branch() const { return 1 - null_branch; }
};

class Schema {
 public:
  /// `references` are the schemas that define the names it uses, each after those that it needs itself. Throws
  /// ErrorKind::input if they are not valid, or are recursive or too deep.
  explicit Schema(std::string_view json, std::span<const std::string> references = {});
  Schema(const Schema&) = delete;
  Schema& operator=(const Schema&) = delete;

  const Node& root() const { return *root_; }

 private:
  std::deque<Node> nodes_;
  const Node* root_;
};

}  // namespace detoast::avro
