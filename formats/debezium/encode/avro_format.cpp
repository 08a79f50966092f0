#include "formats/debezium/encode/avro_format.h"

#include <fmt/core.h>

#include "formats/avro/json_bridge.h"
#include "formats/connect/avro_schema.h"
#include "formats/debezium/encode/avro_unions.h"
#include "formats/debezium/encode/schema_variants.h"
#include "formats/registry/framing.h"

namespace detoast {

struct RegisteredSchema {
  std::string prefix;
  std::unique_ptr<const avro::Schema> schema;
};

namespace {

using avro::put_bytes;
using avro::put_long;
using Kind = ColumnType::Kind;

RegisteredSchema register_schema(registry::Registry& registry, const std::string& topic, registry::Side side,
                                 const ConnectSchema& schema) {
  const std::string text = avro_schema_text(schema);
  RegisteredSchema registered{registry::confluent_prefix(registry.add(topic, side, text))};
  registered.schema = std::make_unique<const avro::Schema>(text);
  return registered;
}

void append_json(std::string& out, std::string_view json, const avro::Node& type, const TableSchema& table,
                 std::size_t column) {
  if (avro::append_from_json(out, json, type)) return;
  throw Error(ErrorKind::input, fmt::format("{} of {} holds a value that its Avro schema cannot express",
                                            table.columns[column].name, table.identity->label));
}

}  // namespace

struct AvroFormat::Prepared {
  SchemaVariants<RegisteredSchema> envelopes;
  std::unique_ptr<SourceBlock> source;
  /// For each column, as JSON.
  std::vector<std::string> fillers;
  std::optional<RegisteredSchema> key;
};

AvroFormat::AvroFormat(EventOptions options, registry::Registry& registry)
    : options_(std::move(options)), registry_(registry) {
  options_.modes.has_schemas = true;
}

AvroFormat::Prepared& AvroFormat::prepare(const TableSchema& table) const {
  return table.attached<Prepared>(this, [&] {
    Prepared prepared{SchemaVariants<RegisteredSchema>(table, options_, false),
                      options_.mapping->source_block(*table.identity, options_.topic_prefix)};
    for (const ColumnSchema& column : table.columns) {
      prepared.fillers.push_back(column.is_nullable ? "null" : options_.mapping->filler_json(column, options_.modes));
    }
    return prepared;
  });
}

// There is one mapping of values, to JSON. Only text and bytes, which can be long, go around it.
void AvroFormat::append_value(std::string& out, const TableSchema& table, std::size_t column, const Cell& cell,
                              const avro::Node& type) {
  const Kind kind = table.columns[column].type.kind;
  const bool is_bytes = kind == Kind::bytea && options_.modes.binary == BinaryMode::bytes;
  if (cell.has_value() && (is_bytes || kind == Kind::text || kind == Kind::uuid)) {
    values_.clear();
    const Value value = table.read(column, cell, values_);
    if (const avro::Nullable nullable(type); nullable.null_branch >= 0) put_long(out, nullable.value_branch());
    return put_bytes(out, is_bytes ? std::get<Value::Bytes>(value.form).bytes : std::get<Value::Text>(value.form).text);
  }
  scratch_.clear();
  append_column_json(scratch_, table, column, cell, options_);
  append_json(out, scratch_, type, table, column);
}

void AvroFormat::write_key(std::string& out, const TableSchema& table, RowValues row) {
  std::optional<RegisteredSchema>& key = prepare(table).key;
  if (!key)
    key = register_schema(registry_, topic_of(*table.identity, options_.topic_prefix), registry::Side::key,
                          key_schema(table, options_));
  out = key->prefix;
  for (std::size_t i = 0; i < table.key.size(); ++i) {
    append_value(out, table, table.key[i], row[table.key[i]], *key->schema->root().parts[i]);
  }
}

void AvroFormat::append_row(std::string& out, const Prepared& prepared, const Envelope& envelope, const RowValues* row,
                            const avro::Node& type) {
  out += row != nullptr ? present_branch : absent_branch;
  if (row == nullptr) return;
  const TableSchema& table = *envelope.event.schema;
  const bool has_filler = row == envelope.before && !envelope.event.capture.old_row_is_whole;
  for (std::size_t i = 0; i < row->size(); ++i) {
    if (has_filler && !(*row)[i].has_value()) {
      append_json(out, prepared.fillers[i], *type.parts[i], table, i);
    } else {
      append_value(out, table, i, (*row)[i], *type.parts[i]);
    }
  }
}

void AvroFormat::write_envelope(std::string& out, const Envelope& envelope) {
  const TableSchema& table = *envelope.event.schema;
  Prepared& prepared = prepare(table);
  const RegisteredSchema& registered = prepared.envelopes.of(envelope, [&](const ConnectSchema& schema) {
    return register_schema(registry_, topic_of(*table.identity, options_.topic_prefix), registry::Side::value, schema);
  });
  const avro::Node& row = *avro::Nullable(*registered.schema->root().parts[0]).value;
  out = registered.prefix;
  append_row(out, prepared, envelope, envelope.before, row);
  append_row(out, prepared, envelope, envelope.after, row);
  prepared.source->append_avro(out, envelope.event);
  // There is no transaction block.
  out += absent_branch;
  put_bytes(out, {&envelope.op, 1});
  for (const std::int64_t unit_ns : {1'000'000, 1000, 1}) put_optional(out, envelope.now_ns / unit_ns);
}

}  // namespace detoast
