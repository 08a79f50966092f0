#include "connectors/mysql/poll/polled_values.h"

#include <charconv>
#include <stdexcept>

#include "connectors/mysql/values/value_reader.h"
#include "formats/json/json_text.h"

namespace detoast::mysql {
namespace {

using Kind = ColumnType::Kind;

std::int64_t number_at(std::string_view digits) {
  std::int64_t number = 0;
  if (std::from_chars(digits.data(), digits.data() + digits.size(), number).ec == std::errc::result_out_of_range)
    throw Error(ErrorKind::input, "an unsigned number above 2^63");
  return number;
}

class PolledMapping final : public DebeziumMapping, ValueReader {
 public:
  Value read(const ColumnType& type, std::string_view bytes, Arena& /*arena*/) const override {
    if (type.kind == Kind::integer) return {number_at(bytes)};
    if (type.kind == Kind::bytea || type.kind == Kind::bits) return {Value::Bytes{bytes}};
    if (type.kind != Kind::timestamp) return {Value::Text{bytes}};
    const std::optional<std::int64_t> micros = micros_since_1970(bytes);
    return micros ? Value{Value::Timestamp{*micros}} : Value{Value::SourceText{bytes}};
  }

  ConnectSchema schema_of(const ColumnType& type, const ValueModes& /*modes*/) const override {
    using Is = ConnectSchema::Kind;
    if (type.kind == Kind::integer) return {type.bits == 64 ? Is::int64 : Is::int32};
    if (type.kind == Kind::bytea || type.kind == Kind::bits) return {Is::bytes};
    return type.name == "json" ? ConnectSchema{Is::string, "io.debezium.data.Json", 1} : ConnectSchema{};
  }
  void append_json(std::string& out, const ColumnType& type, std::string_view bytes,
                   const ValueModes& /*modes*/) const override {
    if (type.kind == Kind::integer) return append_number(out, number_at(bytes));
    if (type.kind != Kind::bytea && type.kind != Kind::bits) return append_json_string(out, bytes);
    append_base64(out += '"', bytes);
    out += '"';
  }
  // ZEROFILL pads an integer.
  bool is_json_already(const ColumnType& /*type*/) const override { return false; }
  bool may_have_null_element(std::string_view /*bytes*/) const override { return false; }
  MarkerForm marker_form(const ColumnType& /*type*/, const ValueModes& /*modes*/) const override {
    return MarkerForm::none;
  }
  std::string default_json(const ColumnSchema& /*column*/, const ValueModes& /*modes*/) const override { return {}; }
  std::string filler_json(const ColumnSchema& /*column*/, const ValueModes& /*modes*/) const override { return "null"; }
  bool is_left_out(const ColumnType& /*type*/, UnknownTypes /*unknown*/) const override { return false; }
  bool can_mask(const ColumnType& /*type*/, const ColumnMask& /*mask*/) const override { return false; }
  std::string_view masked(const ColumnType& /*type*/, std::string_view /*bytes*/, const ColumnMask& /*mask*/,
                          const ValueModes& /*modes*/, Arena& /*arena*/) const override {
    throw std::logic_error("no polled column of MySQL can be masked");
  }
  std::unique_ptr<ColumnDecoder> decoder_for(const ColumnHints& /*hints*/) const override {
    throw std::logic_error("polled rows are in no topic");
  }
  const ValueReader& values() const override { return *this; }
  std::string connector_name() const override { return "mysql"; }
  Part source_block(const TableName& table, const std::string& server_name) const override {
    return Part::structure(ConnectSchema{.name = "io.debezium.connector.mysql.Source"}.as("source", false),
                           {Part::text("connector", "mysql"), Part::text("name", server_name),
                            Part::text("db", table.database), Part::text("table", table.name)});
  }
  Fact transaction_id() const override {
    return [](const Occasion&) { return FactValue(); };
  }
};

}  // namespace

ColumnType polled_type(const std::string& data_type, const std::string& column_type) {
  ColumnType type{.kind = Kind::text, .name = data_type};
  const bool is_unsigned = column_type.find("unsigned") != std::string::npos;
  if (data_type.ends_with("int") && !data_type.ends_with("point")) {
    type.kind = Kind::integer;
    type.bits = data_type == "bigint" || is_unsigned ? 64 : 32;
  }
  if (data_type.ends_with("binary") || data_type.ends_with("blob")) type.kind = Kind::bytea;
  if (data_type == "bit") type.kind = Kind::bits;
  if (data_type == "datetime" || data_type == "timestamp") type.kind = Kind::timestamp;
  return type;
}

const DebeziumMapping& polled_mapping() {
  static const PolledMapping mapping;
  return mapping;
}

}  // namespace detoast::mysql
