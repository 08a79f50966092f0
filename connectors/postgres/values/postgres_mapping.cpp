#include "connectors/postgres/values/postgres_mapping.h"

#include "connectors/postgres/values/column_defaults.h"
#include "connectors/postgres/values/masks.h"
#include "connectors/postgres/values/source_block.h"
#include "connectors/postgres/values/topic_decoder.h"
#include "connectors/postgres/values/type_schemas.h"
#include "connectors/postgres/values/value_reader.h"

namespace detoast::postgres {
namespace {

class PostgresMapping final : public DebeziumMapping {
 public:
  ConnectSchema schema_of(const Type& type, const ValueModes& modes) const override {
    return postgres::schema_of(type, modes);
  }
  void append_json(std::string& out, const Type& type, std::string_view text, const ValueModes& modes) const override {
    append_debezium_value(out, type, text, modes);
  }
  bool is_json_already(const Type& type) const override { return type.kind == Type::Kind::integer; }
  bool may_have_null_element(std::string_view text) const override {
    return text.find("NULL") != std::string_view::npos;
  }
  MarkerForm marker_form(const Type& type, const ValueModes& modes) const override {
    return postgres::marker_form(type, modes);
  }
  std::string default_json(const ColumnSchema& column, const ValueModes& modes) const override {
    return postgres::default_json(column, modes);
  }
  std::string filler_json(const ColumnSchema& column, const ValueModes& modes) const override {
    return postgres::filler_json(column, modes);
  }
  bool is_left_out(const Type& type, UnknownTypes unknown) const override {
    return postgres::is_left_out(type, unknown);
  }
  bool can_mask(const Type& type, const ColumnMask& mask) const override { return postgres::can_mask(type, mask); }
  std::string_view masked(const Type& type, std::string_view text, const ColumnMask& mask, const ValueModes& modes,
                          Arena& arena) const override {
    return masked_text(type, text, mask, modes.binary, arena);
  }
  std::unique_ptr<ColumnDecoder> decoder_for(const ColumnHints& hints) const override { return topic_decoder(hints); }
  const ValueReader& values() const override { return value_reader(); }
  std::string connector_name() const override { return "postgresql"; }
  Part source_block(const TableName& table, const std::string& server_name) const override {
    return postgres::source_block(table, server_name);
  }
  Fact transaction_id() const override { return postgres::transaction_id; }
};

}  // namespace

const DebeziumMapping& debezium_mapping() {
  static const PostgresMapping mapping;
  return mapping;
}

}  // namespace detoast::postgres
