#include "formats/debezium/encode/event_schemas.h"

namespace detoast {
namespace {

using Is = ConnectSchema::Kind;

ConnectSchema required(Is kind, const char* name) { return ConnectSchema{kind}.as(name, false); }
ConnectSchema optional(Is kind, const char* name) { return ConnectSchema{kind}.as(name, true); }

bool refuses_nulls(const ConnectSchema& field) { return !field.is_optional || !field.default_json.empty(); }
bool refuses_null_items(const ConnectSchema& field) { return field.kind == Is::array && !field.parts[0].is_optional; }

ConnectSchema column_schema(const ColumnSchema& column, const EventOptions& options) {
  ConnectSchema schema = options.mapping->schema_of(column.type, options.modes).as(column.name, column.is_nullable);
  schema.default_json = options.mapping->default_json(column, options.modes);
  return schema;
}

ConnectSchema transaction_schema() {
  ConnectSchema block{Is::structure, "event.block", 1};
  block.parts = {required(Is::string, "id"), required(Is::int64, "total_order"),
                 required(Is::int64, "data_collection_order")};
  return block.as("transaction", true);
}

}  // namespace

ConnectSchema key_schema(const TableSchema& table, const EventOptions& options) {
  ConnectSchema key{Is::structure, topic_of(*table.identity, options.topic_prefix) + ".Key"};
  for (const std::size_t column : table.key) key.parts.push_back(column_schema(table.columns[column], options));
  return key;
}

ConnectSchema envelope_schema(const TableSchema& table, const EventOptions& options,
                              const OptionalColumns& made_optional) {
  ConnectSchema row{Is::structure, topic_of(*table.identity, options.topic_prefix) + ".Value"};
  for (const ColumnSchema& column : table.columns) row.parts.push_back(column_schema(column, options));
  for (const std::size_t column : made_optional) {
    ConnectSchema& field = row.parts[column];
    field.is_optional = true;
    field.default_json.clear();
    if (field.kind == Is::array && field.name.empty()) field.parts[0].is_optional = true;
  }
  ConnectSchema envelope{Is::structure, topic_of(*table.identity, options.topic_prefix) + ".Envelope", 2};
  envelope.parts = {row.as("before", true),       row.as("after", true),       options.mapping->source_schema(),
                    transaction_schema(),         required(Is::string, "op"),  optional(Is::int64, "ts_ms"),
                    optional(Is::int64, "ts_us"), optional(Is::int64, "ts_ns")};
  return envelope;
}

bool loses_nulls(const ConnectSchema& field) { return refuses_nulls(field) || refuses_null_items(field); }

bool has_lost_null(const ConnectSchema& field, const Cell& cell, const DebeziumMapping& mapping) {
  if (cell.presence == Presence::null) return refuses_nulls(field);
  return refuses_null_items(field) && mapping.may_have_null_element(cell.bytes);
}

}  // namespace detoast
