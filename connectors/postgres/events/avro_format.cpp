#include "connectors/postgres/events/avro_format.h"

#include <fmt/core.h>

#include "connectors/postgres/events/avro_schema.h"
#include "connectors/postgres/events/column_defaults.h"
#include "connectors/postgres/events/schema_variants.h"
#include "connectors/registry/framing.h"
#include "processor/avro/json_bridge.h"

namespace detoast::postgres {

struct RegisteredSchema {
  std::string prefix;
  std::unique_ptr<const avro::Schema> schema;
};

namespace {

using avro::put_bytes;
using avro::put_long;
using Kind = Type::Kind;

// The branches of the envelope's own unions, in which null comes first.
constexpr char absent = 0;
constexpr char present = 2;

RegisteredSchema register_schema(registry::Registry& registry, const TableLayout& layout, registry::Side side,
                                 const ConnectSchema& schema) {
  const std::string text = avro_schema_text(schema);
  RegisteredSchema registered{registry::confluent_prefix(registry.add(layout.table->topic, side, text))};
  registered.schema = std::make_unique<const avro::Schema>(text);
  return registered;
}

void put_optional(std::string& out, std::optional<std::int64_t> number) {
  out += number ? present : absent;
  if (number) put_long(out, *number);
}

void append_json(std::string& out, std::string_view json, const avro::Node& type, const TableLayout& layout,
                 std::size_t column) {
  if (avro::append_from_json(out, json, type)) return;
  throw Error(ErrorKind::input, fmt::format("{} of {} holds a value that its Avro schema cannot express",
                                            layout.columns[column].name, layout.table->label));
}

}  // namespace

struct AvroFormat::Prepared {
  SchemaVariants<RegisteredSchema> envelopes;
  /// For each column, as JSON.
  std::vector<std::string> fillers;
  std::optional<RegisteredSchema> key;
};

AvroFormat::AvroFormat(EventOptions options, registry::Registry& registry)
    : options_(std::move(options)), registry_(registry) {
  options_.modes.has_schemas = true;
}

AvroFormat::Prepared& AvroFormat::prepare(const TableLayout& layout) const {
  return layout.attached<Prepared>(this, [&] {
    Prepared prepared{SchemaVariants<RegisteredSchema>(layout, options_.modes, false)};
    for (const TableLayout::Column& column : layout.columns) {
      prepared.fillers.push_back(column.is_nullable ? "null" : filler_json(column, options_.modes));
    }
    return prepared;
  });
}

// There is one mapping of values, to JSON. Only text and bytes, which can be long, go around it.
void AvroFormat::append_value(std::string& out, const TableLayout& layout, std::size_t column,
                              const pgoutput::TupleValue& value, const avro::Node& type) {
  const Kind kind = layout.columns[column].type.kind;
  const bool is_text = kind == Kind::text || kind == Kind::uuid || kind == Kind::other;
  const bool is_bytes =
      kind == Kind::bytea && options_.modes.binary == BinaryMode::bytes && value.text.starts_with("\\x");
  if (value.presence == Presence::present && (is_text || (is_bytes && decode_hex(value.text.substr(2), scratch_)))) {
    if (const avro::Nullable nullable(type); nullable.null_branch >= 0) put_long(out, nullable.value_branch());
    return put_bytes(out, is_text ? value.text : scratch_);
  }
  scratch_.clear();
  append_column_json(scratch_, layout, column, value, options_);
  append_json(out, scratch_, type, layout, column);
}

void AvroFormat::write_key(std::string& out, const TableLayout& layout, RowValues row) {
  std::optional<RegisteredSchema>& key = prepare(layout).key;
  if (!key) key = register_schema(registry_, layout, registry::Side::key, key_schema(layout, options_.modes));
  out = key->prefix;
  for (std::size_t i = 0; i < layout.key.size(); ++i) {
    append_value(out, layout, layout.key[i], row[layout.key[i]], *key->schema->root().parts[i]);
  }
}

void AvroFormat::append_row(std::string& out, const Prepared& prepared, const Envelope& envelope, const RowValues* row,
                            const avro::Node& type) {
  out += row != nullptr ? present : absent;
  if (row == nullptr) return;
  const TableLayout& layout = *envelope.change.layout;
  const bool has_filler = row == envelope.before && !envelope.change.old_is_whole;
  for (std::size_t i = 0; i < row->size(); ++i) {
    if (has_filler && (*row)[i].presence != Presence::present) {
      append_json(out, prepared.fillers[i], *type.parts[i], layout, i);
    } else {
      append_value(out, layout, i, (*row)[i], *type.parts[i]);
    }
  }
}

void AvroFormat::append_source(std::string& out, const Envelope& envelope) {
  const RowChange& change = envelope.change;
  const TableIdentity& table = *change.layout->table;
  const std::int64_t commit_us = envelope.event.commit_time_us;
  put_bytes(out, "detoast-" DETOAST_VERSION);
  put_bytes(out, "postgresql");
  put_bytes(out, options_.connector);
  put_long(out, commit_us / 1000);
  // It has a default, so its value comes first.
  put_long(out, 0);
  put_bytes(out, change.snapshot);
  put_bytes(out, table.database);
  scratch_.clear();
  append_sequence(scratch_, change, "\"");
  put_bytes(out += present, scratch_);
  put_optional(out, commit_us);
  put_optional(out, commit_us * 1000);
  put_bytes(out, table.schema);
  put_bytes(out, table.name);
  put_optional(out, change.is_incremental() ? std::nullopt : std::optional<std::int64_t>(change.xid));
  put_optional(out, change.is_incremental() ? std::nullopt : std::optional<std::int64_t>(number(change.lsn)));
  // xmin, origin and origin_lsn.
  out.append(3, absent);
}

void AvroFormat::write_envelope(std::string& out, const Envelope& envelope) {
  const TableLayout& layout = *envelope.change.layout;
  Prepared& prepared = prepare(layout);
  const RegisteredSchema& registered = prepared.envelopes.of(envelope, [&](const ConnectSchema& schema) {
    return register_schema(registry_, layout, registry::Side::value, schema);
  });
  const avro::Node& row = *avro::Nullable(*registered.schema->root().parts[0]).value;
  out = registered.prefix;
  append_row(out, prepared, envelope, envelope.before, row);
  append_row(out, prepared, envelope, envelope.after, row);
  append_source(out, envelope);
  // There is no transaction block.
  out += absent;
  put_bytes(out, {&envelope.op, 1});
  for (const std::int64_t unit_ns : {1'000'000, 1000, 1}) put_optional(out, envelope.now_ns / unit_ns);
}

}  // namespace detoast::postgres
