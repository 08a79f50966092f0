#include "connectors/mysql/values/mysql_mapping.h"

#include "connectors/mysql/values/debezium_values.h"
#include "connectors/mysql/values/value_reader.h"
#include "formats/debezium/draft/logical_types.h"
#include "formats/json/json_text.h"

namespace detoast::mysql {
namespace {

using Is = ConnectSchema::Kind;
using Kind = ColumnType::Kind;

const LogPlace& place_of(const Occasion& occasion) {
  static const LogPlace nowhere;
  return occasion.event.capture.log != nullptr ? *occasion.event.capture.log : nowhere;
}

FactValue transaction_id_of(const Occasion& occasion) {
  const LogPlace& place = place_of(occasion);
  if (!place.gtid.empty()) return place.gtid;
  append_number(occasion.scratch.assign("file=").append(place.file).append(",pos="), place.transaction_offset);
  return std::string_view(occasion.scratch);
}

/// The cell of a type's zero.
std::string zero_of(const ColumnType& type) {
  switch (type.kind) {
    case Kind::text:
    case Kind::bytea:
    case Kind::uuid:
    case Kind::other:
      return type.name == "json" ? "{}" : "";
    case Kind::bits:
      return std::string(static_cast<std::size_t>(type.size.value()), '0');
    case Kind::date:
      return "1970-01-01";
    case Kind::timestamp:
    case Kind::timestamptz:
      return "1970-01-01 00:00:00";
    case Kind::vector:
      return "[]";
    default:
      return "0";
  }
}

class MysqlMapping final : public DebeziumMapping {
 public:
  ConnectSchema schema_of(const ColumnType& type, const ValueModes& modes) const override {
    return debezium_schema_of(type, modes);
  }
  void append_json(std::string& out, const ColumnType& type, std::string_view bytes,
                   const ValueModes& modes) const override {
    append_debezium_json(out, type, bytes, modes);
  }
  bool is_json_already(const ColumnType& type) const override { return type.kind == Kind::integer; }
  bool may_have_null_element(std::string_view /*bytes*/) const override { return false; }

  MarkerForm marker_form(const ColumnType& type, const ValueModes& modes) const override {
    if (type.kind == Kind::bytea && modes.binary == BinaryMode::bytes) return MarkerForm::base64;
    return type.kind == Kind::text || type.kind == Kind::bytea ? MarkerForm::text : MarkerForm::none;
  }

  std::string default_json(const ColumnSchema& column, const ValueModes& modes) const override {
    if (!column.default_value && column.default_sql.empty()) return {};
    ValueModes strict = modes;
    strict.has_schemas = true;
    std::string json;
    try {
      append_debezium_json(json, column.type, column.default_value.value_or(zero_of(column.type)), strict);
    } catch (const Error&) {
      json.clear();
    }
    return json == "null" ? "" : json;
  }
  std::string filler_json(const ColumnSchema& column, const ValueModes& modes) const override {
    std::string json = default_json(column, modes);
    if (json.empty()) append_debezium_json(json, column.type, zero_of(column.type), modes);
    return json;
  }

  bool is_left_out(const ColumnType& /*type*/, UnknownTypes /*unknown*/) const override { return false; }
  // A partial update needs the whole JSON value.
  bool can_mask(const ColumnType& type, const ColumnMask& mask) const override {
    return (type.kind == Kind::text && type.name != "json") ||
           (type.kind == Kind::bytea && mask.kind == ColumnMask::Kind::truncate);
  }
  std::string_view masked(const ColumnType& type, std::string_view bytes, const ColumnMask& mask,
                          const ValueModes& modes, Arena& arena) const override {
    return type.kind == Kind::bytea ? bytes.substr(0, mask.kept_bytes(modes.binary))
                                    : mask.applied(bytes, type.size, arena);
  }

  std::unique_ptr<ColumnDecoder> decoder_for(const ColumnHints& /*hints*/) const override {
    throw std::logic_error("a topic's values are read by their Connect schemas");
  }
  const ValueReader& values() const override { return value_reader(); }
  std::string connector_name() const override { return "mysql"; }

  Part source_block(const TableName& table, const std::string& server_name) const override {
    const auto required = [](Is kind, const char* name, Fact fact) {
      return Part::of_fact(field_schema(kind, name), fact);
    };
    const Fact gtid = [](const Occasion& at) { return place_of(at).gtid.empty() ? FactValue() : place_of(at).gtid; };
    const Fact thread = [](const Occasion& at) {
      return place_of(at).thread == 0 ? FactValue() : std::int64_t{place_of(at).thread};
    };
    return source_block_of(
        "mysql", server_name, table.database, nullptr,
        {Part::text("table", table.name, true),
         required(Is::int64, "server_id",
                  [](const Occasion& at) -> FactValue { return std::int64_t{place_of(at).server}; }),
         optional_fact(Is::string, "gtid", gtid),
         required(Is::string, "file", [](const Occasion& at) -> FactValue { return place_of(at).file; }),
         required(Is::int64, "pos",
                  [](const Occasion& at) -> FactValue { return static_cast<std::int64_t>(place_of(at).offset); }),
         required(Is::int32, "row",
                  [](const Occasion& at) -> FactValue { return std::int64_t{at.event.capture.message_index}; }),
         optional_fact(Is::int64, "thread", thread), optional_fact(Is::string, "query")});
  }
  Fact transaction_id() const override { return transaction_id_of; }
};

}  // namespace

const DebeziumMapping& debezium_mapping() {
  static const MysqlMapping mapping;
  return mapping;
}

}  // namespace detoast::mysql
