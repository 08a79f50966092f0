#pragma once

#include "connectors/iceberg/format/types.h"

namespace detoast::iceberg {

/// What a partition's value is made of a column's.
struct Transform {
  enum class Kind : std::uint8_t { identity, bucket, truncate, year, month, day, hour, none, unknown };

  /// As table metadata has it, such as "bucket[16]".
  static Transform parse(std::string_view text);
  std::string text() const;
  bool operator==(const Transform&) const = default;

  bool takes(const Type& source) const;
  Type result(const Type& source) const;
  std::optional<std::string> apply(const Type& source, const Stored& value) const;

  Kind kind = Kind::identity;
  /// The number of buckets, or the width of a truncation.
  int size = 0;
};

struct PartitionField {
  int id = 0, source_id = 0;
  std::string name;
  Transform transform;
  /// Of the column.
  Type source_type;

  Type type() const { return transform.result(source_type); }
};

struct PartitionSpec {
  int id = 0;
  std::vector<PartitionField> fields;
};

/// A stored value for each field of a spec.
using Partition = std::vector<std::optional<std::string>>;

/// The bytes that Iceberg has for a value in a bound.
std::string single_value_bytes(const Type& type, std::string_view stored);

/// The start of a string, with at most that many characters.
std::string_view first_characters(std::string_view text, std::size_t count);

}  // namespace detoast::iceberg
