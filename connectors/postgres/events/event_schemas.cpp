#include "connectors/postgres/events/event_schemas.h"

#include "connectors/postgres/events/column_defaults.h"
#include "connectors/postgres/events/type_schemas.h"

namespace detoast::postgres {
namespace {

using Is = ConnectSchema::Kind;

ConnectSchema required(Is kind, const char* name) { return ConnectSchema{kind}.as(name, false); }
ConnectSchema optional(Is kind, const char* name) { return ConnectSchema{kind}.as(name, true); }

bool refuses_nulls(const ConnectSchema& field) { return !field.is_optional || !field.default_json.empty(); }
bool refuses_null_items(const ConnectSchema& field) { return field.kind == Is::array && !field.parts[0].is_optional; }

ConnectSchema column_schema(const TableLayout::Column& column, const ValueModes& modes) {
  ConnectSchema schema = schema_of(column.type, modes).as(column.name, column.is_nullable);
  schema.default_json = default_json(column, modes);
  return schema;
}

ConnectSchema source_schema() {
  ConnectSchema snapshot =
      enum_schema("true,first,first_in_data_collection,last_in_data_collection,last,false,incremental")
          .as("snapshot", true);
  snapshot.default_json = R"("false")";
  ConnectSchema source = debezium_schema(Is::structure, "connector.postgresql.Source").as("source", false);
  source.parts = {required(Is::string, "version"),
                  required(Is::string, "connector"),
                  required(Is::string, "name"),
                  required(Is::int64, "ts_ms"),
                  snapshot,
                  required(Is::string, "db"),
                  optional(Is::string, "sequence"),
                  optional(Is::int64, "ts_us"),
                  optional(Is::int64, "ts_ns"),
                  required(Is::string, "schema"),
                  required(Is::string, "table"),
                  optional(Is::int64, "txId"),
                  optional(Is::int64, "lsn"),
                  optional(Is::int64, "xmin"),
                  optional(Is::string, "origin"),
                  optional(Is::int64, "origin_lsn")};
  return source;
}

ConnectSchema transaction_schema() {
  ConnectSchema block{Is::structure, "event.block", 1};
  block.parts = {required(Is::string, "id"), required(Is::int64, "total_order"),
                 required(Is::int64, "data_collection_order")};
  return block.as("transaction", true);
}

}  // namespace

ConnectSchema key_schema(const TableLayout& layout, const ValueModes& modes) {
  ConnectSchema key{Is::structure, layout.table->topic + ".Key"};
  for (const std::size_t column : layout.key) key.parts.push_back(column_schema(layout.columns[column], modes));
  return key;
}

ConnectSchema envelope_schema(const TableLayout& layout, const ValueModes& modes, const Loosened& loosened) {
  ConnectSchema row{Is::structure, layout.table->topic + ".Value"};
  for (const TableLayout::Column& column : layout.columns) row.parts.push_back(column_schema(column, modes));
  for (const std::size_t column : loosened) {
    ConnectSchema& field = row.parts[column];
    field.is_optional = true;
    field.default_json.clear();
    if (field.kind == Is::array && field.name.empty()) field.parts[0].is_optional = true;
  }
  ConnectSchema envelope{Is::structure, layout.table->topic + ".Envelope", 2};
  envelope.parts = {row.as("before", true),       row.as("after", true),       source_schema(),
                    transaction_schema(),         required(Is::string, "op"),  optional(Is::int64, "ts_ms"),
                    optional(Is::int64, "ts_us"), optional(Is::int64, "ts_ns")};
  return envelope;
}

bool is_tight(const ConnectSchema& field) { return refuses_nulls(field) || refuses_null_items(field); }

bool needs_loosening(const ConnectSchema& field, const pgoutput::TupleValue& value) {
  if (value.presence == Presence::null) return refuses_nulls(field);
  return refuses_null_items(field) && value.text.find("NULL") != std::string_view::npos;
}

}  // namespace detoast::postgres
