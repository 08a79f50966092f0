#pragma once

#include <vector>

#include "formats/avro/schema.h"
#include "formats/debezium/decode/change_facts.h"
#include "processor/model/value_codec.h"

namespace detoast {

/// Where the parts of a Debezium event lie in the values of one Avro schema, which must outlive it.
class AvroLayout final : public ValueCodec {
 public:
  enum class Shape : std::uint8_t { envelope, flattened, other };
  enum class Role : std::uint8_t { none, text, number, op, snapshot, deleted, column, source, before, after };

  struct Field {
    std::string_view name;
    const avro::Node* node;
    avro::Nullable type;
    Role role = Role::none;
    /// Where a `text` or a `number` goes.
    std::string_view ChangeFacts::* text = nullptr;
    ChangeFacts::Number ChangeFacts::* number = nullptr;
    /// The fields of `source` and `after`.
    std::vector<Field> inner;
  };

  explicit AvroLayout(const avro::Node& root);

  Shape shape() const { return shape_; }
  const Field& root() const { return root_; }

  std::optional<std::string> to_json(std::size_t cell, std::string_view bytes) const override;
  std::optional<std::string> from_json(std::size_t cell, std::string_view json) const override;
  std::string_view instead_of_null(std::size_t cell) const override;

 private:
  void take_columns(Field& row, bool is_flattened);

  Shape shape_ = Shape::other;
  Field root_;
  /// For each cell.
  std::vector<avro::Nullable> columns_;
};

}  // namespace detoast
