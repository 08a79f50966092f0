#include "connectors/kafka/tables/topic_tables.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "formats/debezium/decode/row_schemas.h"
#include "formats/registry/registry.h"
#include "processor/base/codes.h"
#include "processor/base/log.h"
#include "processor/stage/state/row_record.h"

namespace detoast::kafka {
namespace {

constexpr std::size_t max_known_schemas = 2000;

bool lacks_row(const Event& event) { return event.op == Op::remove || event.op == Op::truncate; }

std::vector<ConnectSchema> fields_of(const registry::KnownSchema* known, std::string_view json_schema,
                                     bool is_envelope) {
  if (known != nullptr && known->avro) return row_fields(known->avro->root(), is_envelope);
  return json_schema.starts_with('{') ? row_fields(json_schema, is_envelope) : std::vector<ConnectSchema>();
}

const ConnectSchema* find_field(const std::vector<ConnectSchema>& fields, std::string_view name) {
  const auto found = std::ranges::find_if(fields, [&](const ConnectSchema& field) { return field.field == name; });
  return found == fields.end() ? nullptr : &*found;
}

/// For a column that only the events still have. Throws unless it was certainly dropped, and not renamed.
void leave_out(const std::string& column, const std::vector<std::string>& names,
               const std::map<std::string, ColumnType, std::less<>>& in_source, const std::string& table) {
  const std::string cause =
      fmt::format("events of {} have the column {}, which the source and the sink lack", table, column);
  for (const auto& [name, type] : in_source) {
    if (std::ranges::count(names, name) > 0) continue;
    throw Error(
        ErrorKind::usage, fmt::format("{}. It may have been renamed to {}", cause, name),
        fmt::format("Add {} to the sink, with the type that it had, and run detoast verify --repair later", column))
        .coded(codes::schema_mismatch);
  }
  log::warn_once(cause + ", so it is left out. If you need it, add it to the sink");
}

}  // namespace

// A router adds a field to the key, which says what table it is of.
std::vector<std::string> TopicTables::find_key(const Event& event, const TableDescription* own, Table& table) const {
  std::vector<std::string> key;
  std::size_t part = 0;
  for (ByteReader reader(event.key_columns, "a key's columns"); !reader.empty(); ++part) {
    const std::string_view name = reader.text();
    const bool is_column =
        lacks_row(event) ? own->column(name) != nullptr : std::ranges::count(event.cells, name, &Cell::name) > 0;
    const bool names_table = name == (connector_ != nullptr ? connector_->transforms : Transforms()).table_key_field;
    if (!is_column && (names_table || event.topic.key_names_table)) continue;
    key.emplace_back(name);
    table.key_parts.push_back(part);
  }
  if (key.empty() && event.op != Op::truncate) {
    throw Error(
        ErrorKind::usage,
        fmt::format("the records of {} have no key that names its columns, so a table sink cannot find their rows",
                    table.identity.label),
        "Give the table a primary key, name its key with --key TABLE:COL,COL, or leave its topic out");
  }
  const auto place = [&](const std::string& name) { return std::ranges::find(event.cells, name, &Cell::name); };
  if (!lacks_row(event)) std::ranges::sort(key, {}, place);
  return key;
}

std::unique_ptr<TopicTables::Table> TopicTables::make_table(const Event& event, const InputRecord& record,
                                                            const QualifiedName& name) {
  auto table =
      std::make_unique<Table>(Table{identify_table(std::string(event.table.database), name.schema, name.name)});
  const TableIdentity& identity = table->identity;
  const std::shared_ptr<const TableDescription> own = sink_.describe(identity);
  if (!own && lacks_row(event)) return nullptr;
  TableSchema& schema = table->schema;
  schema = {.identity = &identity,
            .source = event.source,
            .encoding = Encoding::postgres_text,
            .values = &mapping_.values(),
            .has_only_key = lacks_row(event)};
  const std::vector<std::string> key = find_key(event, own.get(), *table);
  std::vector<std::string> names = lacks_row(event) ? key : std::vector<std::string>();
  for (std::size_t i = 0; i < event.cells.size() && !lacks_row(event); ++i) names.emplace_back(event.cells[i].name);

  std::vector<ConnectSchema> fields =
      fields_of(record.value_schema.get(), record.value_connect_schema, !event.topic.is_flattened);
  if (!fields.empty()) last_fields_[identity.id] = fields;
  if (fields.empty() && lacks_row(event)) fields = fields_of(record.key_schema.get(), record.key_connect_schema, false);
  if (fields.empty() && lacks_row(event)) fields = last_fields_[identity.id];
  const auto in_source = plan_.definitions ? plan_.definitions->column_types(identity)
                                           : decltype(plan_.definitions->column_types(identity))();
  for (const std::string& column : names) {
    const SinkColumn* const in_sink = own ? own->column(column) : nullptr;
    const ColumnHints hints{find_field(fields, column), in_source.contains(column) ? &in_source.at(column) : nullptr,
                            in_sink != nullptr ? &in_sink->type : nullptr, connector_};
    const bool has_type = hints.schema != nullptr || hints.source != nullptr || hints.sink != nullptr;
    if (!has_type && !in_source.empty() && std::ranges::count(key, column) == 0) {
      leave_out(column, names, in_source, identity.label);
      table->decoders.emplace_back();
      schema.columns.push_back({.name = column, .is_type_vague = true, .is_left_out = true});
      continue;
    }
    if (!has_type) {
      throw Error(ErrorKind::usage,
                  fmt::format("the sink has no {} for {}, and the events do not say its type",
                              own ? "column " + column : "table", identity.label),
                  fmt::format("{} it in the sink, or give --source and --schema-changes add", own ? "Add" : "Create"));
    }
    const bool has_default =
        hints.schema != nullptr && hints.schema->is_optional && !hints.schema->default_json.empty();
    if (connector_ != nullptr ? connector_->replaces_nulls && connector_->format == DebeziumConfig::Format::json &&
                                    (has_default || hints.schema == nullptr)
                              : has_default) {
      log::warn_once(
          "JsonConverter writes a column's default in place of its NULL, and the sink then stores that default. "
          "Set value.converter.replace.null.with.default=false in the connector, and give its file as --connector");
    }
    const ColumnDecoder& decoder = *table->decoders.emplace_back(mapping_.decoder_for(hints));
    // A value that had to be looked up may be newer than the sink's.
    schema.columns.push_back(
        {.name = column,
         .type = decoder.type,
         .declared_type_id = hints.schema == nullptr && hints.source != nullptr ? decoder.type.id : 0,
         .is_nullable = hints.schema == nullptr || hints.schema->is_optional,
         .has_drifted = true,
         .is_masked = connector_ != nullptr && !connector_->masks_of(identity.label, column).empty(),
         .is_type_vague = decoder.is_type_vague});
  }
  if (!schema.set_key(key)) {
    throw Error(ErrorKind::usage, fmt::format("the key of {} has a field that its rows lack", identity.label),
                "Name its key with --key TABLE:COL,COL");
  }
  if (const auto* layout = dynamic_cast<const ProtobufLayout*>(event.topic.codec);
      layout != nullptr && !lacks_row(event))
    table->protobuf_nulls.emplace(*layout, schema, own.get());
  return table;
}

std::string_view TopicTables::decode(const Table& table, std::size_t column, std::string_view json) {
  try {
    return table.decoders[column]->decode(json, arena_);
  } catch (const Error& error) {
    throw Error(
        ErrorKind::input,
        fmt::format("the value in {} of {} {}", table.schema.columns[column].name, table.identity.label, error.cause()),
        error.fix());
  }
}

bool TopicTables::convert(const Event& event, const InputRecord& record, const QualifiedName& name, Event& typed) {
  signature_.assign(1, static_cast<char>(lacks_row(event)));
  for (const std::string_view part : {std::string_view(name.schema), std::string_view(name.name), event.key_columns})
    put_text(signature_, part);
  const bool has_value_schema = record.value_schema || !record.value_connect_schema.empty();
  const registry::KnownSchema* const known = (has_value_schema ? record.value_schema : record.key_schema).get();
  put_u64(signature_,
          known != nullptr
              ? known->id.number
              : ValueHash::of(has_value_schema ? record.value_connect_schema : record.key_connect_schema).low);
  for (const Cell& cell : event.cells) put_text(signature_, cell.name);
  auto found = tables_.find(signature_);
  if (found == tables_.end()) {
    std::unique_ptr<Table> made = make_table(event, record, name);
    if (!made) return false;
    if (tables_.size() >= max_known_schemas) forget();
    found = tables_.emplace(signature_, std::move(made)).first;
  }
  const Table& table = *found->second;

  arena_.clear();
  typed.clear();
  static_cast<EventHead&>(typed) = event;
  typed.looked_up.is_row_gone = event.looked_up.is_row_gone;
  table.schema.describe(typed);
  if (event.op == Op::remove) {
    std::vector<std::string_view> parts;
    for (const JsonValue part : key_index_.parse(arena_.copy(fmt::format("[{}]", event.key.value_or("")))))
      parts.push_back(part.raw());
    typed.key = table.schema.make_key(
        arena_, [&](std::size_t column) { return decode(table, column, parts.at(table.key_parts[column])); });
  }
  if (lacks_row(event)) return true;
  for (std::size_t i = 0; i < event.cells.size(); ++i) {
    Cell& cell = typed.cells.emplace_back(event.cells[i]);
    if (table.schema.columns[i].is_left_out) {
      cell = {.name = cell.name, .presence = Presence::null};
      continue;
    }
    if (table.protobuf_nulls && !table.protobuf_nulls->settle(i, record, cell)) {
      throw Error(ErrorKind::input,
                  fmt::format("the value in {} of {} can be NULL, or zero or empty, in Protobuf", cell.name,
                              table.identity.label),
                  "Make the sink's column NOT NULL if the source's is. Otherwise set the converter's "
                  "optional.for.nullables=true or, for an array, use Avro or JSON");
    }
    if (!cell.has_value()) continue;
    if (event.topic.codec != nullptr) {
      const std::optional<std::string> json = event.topic.codec->to_json(i, cell.bytes);
      if (!json)
        throw Error(ErrorKind::input,
                    fmt::format("the value in {} of {} does not fit its schema", cell.name, table.identity.label));
      cell.bytes = arena_.copy(*json);
    }
    cell.bytes = decode(table, i, cell.bytes);
  }
  if (std::ranges::any_of(table.schema.key, [&](std::size_t column) { return !typed.cells[column].has_value(); }))
    throw Error(ErrorKind::input, fmt::format("a row of {} has no value in its key", table.identity.label));
  return true;
}

}  // namespace detoast::kafka
