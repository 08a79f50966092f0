#pragma once

#include <vector>

#include "formats/avro/schema.h"
#include "formats/debezium/decode/binary_events.h"
#include "processor/model/value_codec.h"

namespace detoast {

/// Where the parts of a Debezium event lie in the values of one Avro schema, which must outlive it.
class AvroLayout final : public ValueCodec {
 public:
  struct Field {
    std::string_view name;
    const avro::Node* node;
    avro::Nullable type;
    FieldRole role;
    /// The fields of `source` and `after`.
    std::vector<Field> inner;
  };

  explicit AvroLayout(const avro::Node& root);

  ValueShape shape() const { return shape_; }
  const Field& root() const { return root_; }

  std::optional<std::string> to_json(std::size_t cell, std::string_view bytes) const override;
  std::optional<std::string> from_json(std::size_t cell, std::string_view json) const override;
  void splice(std::string_view record, const Event& event, std::vector<std::string_view>& pieces,
              std::string& scratch) const override;

 private:
  void take_columns(Field& row, bool is_flattened);

  ValueShape shape_ = ValueShape::other;
  Field root_;
  /// For each cell.
  std::vector<avro::Nullable> columns_;
};

}  // namespace detoast
