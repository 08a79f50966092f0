#pragma once

#include <vector>

#include "formats/debezium/decode/binary_events.h"
#include "formats/protobuf/schema.h"
#include "processor/model/value_codec.h"

namespace detoast {

/// Splits what follows the schema's id in Confluent's framing: the indexes that lead to the message, and its payload.
struct ProtobufBody {
  explicit ProtobufBody(std::string_view bytes);

  std::vector<std::uint64_t> indexes;
  std::string_view payload;
};

/// Where the parts of a Debezium event lie in one Protobuf message, which must outlive it. A cell's bytes are its
/// field's value as formats/protobuf/wire.h defines it, so that they fit the column whatever its number.
class ProtobufLayout final : public ValueCodec {
 public:
  /// A message, with a role for each of its fields.
  struct Struct {
    const protobuf::Message* message = nullptr;
    std::vector<FieldRole> roles;
  };

  explicit ProtobufLayout(const protobuf::Message& root);

  ValueShape shape() const { return shape_; }
  const Struct& root() const { return root_; }
  const Struct& source() const { return source_; }
  /// The root itself, if that is flattened.
  const Struct& row() const { return shape_ == ValueShape::flattened ? root_ : after_; }
  /// For each cell.
  const std::vector<const protobuf::Field*>& columns() const { return columns_; }
  /// For each field of the row that is a column.
  std::size_t cell_of(std::size_t field) const { return cells_[field]; }

  std::optional<std::string> to_json(std::size_t cell, std::string_view bytes) const override;
  std::optional<std::string> from_json(std::size_t cell, std::string_view json) const override;
  void splice(std::string_view record, const Event& event, std::vector<std::string_view>& pieces,
              std::string& scratch) const override;

 private:
  void take_columns(Struct& row);
  void append_filled_row(std::string& out, std::string_view payload, const Event& event) const;

  ValueShape shape_ = ValueShape::other;
  Struct root_, source_, after_;
  std::vector<const protobuf::Field*> columns_;
  std::vector<std::size_t> cells_;
};

}  // namespace detoast
