#include "connectors/postgres/values/postgres_mapping.h"

#include "connectors/postgres/values/column_defaults.h"
#include "connectors/postgres/values/source_block.h"
#include "connectors/postgres/values/type_schemas.h"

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
  ConnectSchema source_schema() const override { return source_block_schema(); }
  std::unique_ptr<SourceBlock> source_block(const TableIdentity& table, const std::string& server_name) const override {
    return make_source_block(table, server_name);
  }
};

}  // namespace

const DebeziumMapping& debezium_mapping() {
  static const PostgresMapping mapping;
  return mapping;
}

}  // namespace detoast::postgres
