#include "formats/debezium/encode/event_drafts.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "formats/debezium/config/debezium_config.h"
#include "formats/debezium/encode/java_values.h"
#include "formats/json/json_text.h"

namespace detoast {
namespace {

using Is = ConnectSchema::Kind;
using Before = RecordKind::Before;

Part fact(Is kind, const char* name, Fact value, bool is_optional = false) {
  return Part::of_fact(ConnectSchema{kind}.as(name, is_optional), value);
}

template <std::int64_t UnitNs>
FactValue now_in(const Occasion& occasion) {
  return occasion.now_ns / UnitNs;
}

Part named_struct(std::string name, int version, std::vector<Part> fields) {
  return Part::structure({.name = std::move(name), .version = version}, std::move(fields));
}

Part source_part(const TableName& table, const EventOptions& options) {
  Part source = options.mapping->source_block(table, options.topic_prefix);
  for (Part& field : source.fields) {
    if (!options.follows_connector && field.schema.field == "snapshot") field.replace_nulls();
  }
  return source;
}

void add_context(Draft& draft, const EventOptions& options) {
  if (options.run_id.empty()) return;
  const auto add = [&](const std::string& name, std::string_view text) {
    draft.headers.push_back(Part::text("__debezium.context." + name, text, true));
  };
  add("connectorLogicalName", options.topic_prefix);
  add("taskId", "0");
  add("connectorName", options.mapping->connector_name());
  add("runId", options.run_id);
}

Part transaction_part(bool is_present, const EventOptions& options) {
  const Fact total = [](const Occasion& at) -> FactValue {
    return static_cast<std::int64_t>(at.event.capture.transaction_order + at.order_offset);
  };
  const Fact of_table = [](const Occasion& at) -> FactValue {
    return static_cast<std::int64_t>(at.event.capture.table_order + at.order_offset);
  };
  Part block =
      named_struct("event.block", 1,
                   {fact(Is::string, "id", options.mapping->transaction_id()), fact(Is::int64, "total_order", total),
                    fact(Is::int64, "data_collection_order", of_table)});
  block.schema.is_optional = true;
  block.is_null = !is_present;
  return block.as("transaction");
}

class ChangeDraft {
 public:
  ChangeDraft(const TableSchema& table, const TableShape& shape, const RecordKind& kind)
      : table_(table),
        shape_(shape),
        kind_(kind),
        options_(*shape.options),
        topic_(options_.topic_of(table.identity->table_name())) {}

  Draft make() const {
    Draft draft{topic_};
    const bool is_delete = kind_.op == 'd';
    if (kind_.has_key && !shape_.message_key.empty()) draft.key = key(is_delete, options_.key);
    (kind_.is_tombstone ? draft.deleted : draft.value) = envelope();
    if (kind_.is_key_change)
      draft.headers.push_back(
          key(!is_delete, options_.header).as(is_delete ? "__debezium.newkey" : "__debezium.oldkey"));
    add_context(draft, options_);
    return draft;
  }

 private:
  std::string name(const char* suffix) const { return schema_name(topic_ + suffix, options_.schema_names); }

  Part column(std::size_t index, bool is_old, bool is_in_key, const ConverterOptions& converter) const {
    const ColumnSchema& column = table_.columns[index];
    const ValueModes modes = converter.adapt(options_.modes);
    Slot slot{.column = index, .is_old = is_old, .is_in_key = is_in_key};
    slot.is_filler = is_old && (kind_.before == Before::filler || kind_.op == 'c');
    if (slot.is_filler && !column.is_nullable) slot.null_json = options_.mapping->filler_json(column, modes);
    const ColumnMask* const mask = is_in_key ? nullptr : shape_.columns[index].mask;
    if (mask != nullptr && mask->is_hash() && slot.null_json.starts_with('"')) {
      Arena arena;
      const std::string filler = unescaped(std::string_view(slot.null_json).substr(1, slot.null_json.size() - 2));
      slot.null_json = json_string(options_.mapping->masked(column.type, filler, *mask, modes, arena));
    }
    return {column_schema(column, mask, options_, modes), {}, slot};
  }

  Part key(bool is_old, const ConverterOptions& converter) const {
    Part key = named_struct(name(".Key"), 0, {});
    for (const std::size_t index : shape_.message_key) key.fields.push_back(column(index, is_old, true, converter));
    return key;
  }

  Part row(bool is_old, bool is_null) const {
    Part row = named_struct(name(".Value"), 0, {});
    for (std::size_t i = 0; i < table_.columns.size(); ++i) {
      if (shape_.columns[i].is_left_out) continue;
      ConnectSchema& field = row.fields.emplace_back(column(i, is_old, false, options_.value)).schema;
      if (!std::ranges::binary_search(kind_.made_optional, i)) continue;
      field.is_optional = true;
      field.default_json.clear();
      if (field.kind == Is::array && field.name.empty()) field.parts[0].is_optional = true;
    }
    row.schema.is_optional = true;
    row.is_null = is_null;
    return row.as(is_old ? "before" : "after");
  }

  Part envelope() const {
    return named_struct(
        name(".Envelope"), 2,
        {row(true, kind_.before == Before::none), row(false, kind_.op == 'd' || kind_.op == 't'),
         source_part(table_.identity->table_name(), options_), transaction_part(kind_.has_transaction, options_),
         Part::text("op", {&kind_.op, 1}), fact(Is::int64, "ts_ms", now_in<1'000'000>, true),
         fact(Is::int64, "ts_us", now_in<1000>, true), fact(Is::int64, "ts_ns", now_in<1>, true)});
  }

  const TableSchema& table_;
  const TableShape& shape_;
  const RecordKind& kind_;
  const EventOptions& options_;
  std::string topic_;
};

constexpr const char* common_package = "io.debezium.connector.common.";

Draft heartbeat_draft(const EventOptions& options) {
  const std::string package = common_package;
  return {options.heartbeat_topic,
          named_struct(package + "ServerNameKey", 1, {Part::text("serverName", options.topic_prefix)}),
          named_struct(package + "Heartbeat", 1, {fact(Is::int64, "ts_ms", now_in<1'000'000>)})};
}

FactValue count_events(const Occasion& occasion) {
  std::uint64_t total = 0;
  for (const auto& [table, count] : occasion.event.capture.notice->events) total += count;
  return static_cast<std::int64_t>(total);
}

FactValue list_events(const Occasion& occasion) {
  std::string& json = occasion.scratch = "[";
  for (const auto& [table, count] : occasion.event.capture.notice->events) {
    append_json_string(json.append(json.size() > 1 ? "," : "").append(R"({"data_collection":)"), table);
    append_number(json += R"(,"event_count":)", count);
    json += '}';
  }
  return JsonText{json += ']'};
}

Draft transaction_draft(bool is_end, const EventOptions& options) {
  const std::string package = common_package;
  const Part id = fact(Is::string, "id", options.mapping->transaction_id());
  Part count = fact(Is::int64, "event_count", count_events, true);
  Part tables = fact(Is::array, "data_collections", list_events, true);
  ConnectSchema& entry = tables.schema.parts.emplace_back(ConnectSchema{Is::structure, "event.collection", 1});
  entry.parts = {ConnectSchema{}.as("data_collection", false), ConnectSchema{Is::int64}.as("event_count", false)};
  entry.is_optional = true;
  count.is_null = tables.is_null = !is_end;
  const Fact time = [](const Occasion& at) -> FactValue { return at.event.commit_time_us / 1000; };
  return {options.transaction_topic, named_struct(package + "TransactionMetadataKey", 1, {id}),
          named_struct(
              package + "TransactionMetadataValue", 1,
              {Part::text("status", is_end ? "END" : "BEGIN"), id, count, tables, fact(Is::int64, "ts_ms", time)})};
}

template <BinaryMode Mode>
FactValue message_content(const Occasion& occasion) {
  append_binary(occasion.scratch = "", occasion.event.capture.notice->content, Mode);
  return JsonText{occasion.scratch};
}

Draft message_draft(std::string_view database, bool has_transaction, const EventOptions& options) {
  const std::string package = "io.debezium.connector." + options.mapping->connector_name() + '.';
  const BinaryMode mode = options.modes.binary;
  const Part prefix =
      fact(Is::string, "prefix", [](const Occasion& at) -> FactValue { return at.event.capture.notice->prefix; }, true);
  const Part content = fact(mode == BinaryMode::bytes ? Is::bytes : Is::string, "content",
                            mode == BinaryMode::hex          ? message_content<BinaryMode::hex>
                            : mode == BinaryMode::base64_url ? message_content<BinaryMode::base64_url>
                                                             : message_content<BinaryMode::base64>,
                            true);
  return {topic_name(options.topic_prefix + ".message"), named_struct(package + "MessageKey", 1, {prefix}),
          named_struct(package + "MessageValue", 1,
                       {Part::text("op", "m"), fact(Is::int64, "ts_ms", now_in<1'000'000>, true),
                        source_part({.database = database}, options), transaction_part(has_transaction, options),
                        named_struct(package + "Message", 1, {prefix, content}).as("message")})};
}

}  // namespace

ConnectSchema column_schema(const ColumnSchema& column, const ColumnMask* mask, const EventOptions& options,
                            const ValueModes& modes) {
  ConnectSchema schema = options.mapping->schema_of(column.type, modes)
                             .as(field_name(column.name, options.field_names), column.is_nullable);
  schema.default_json = options.mapping->default_json(column, modes);
  if (mask == nullptr) return schema;
  if (mask->kind != ColumnMask::Kind::truncate) {
    schema.parameters.emplace_back("masked", "true");
  } else if (!column.type.size || std::cmp_greater(*column.type.size, mask->length)) {
    schema.parameters.emplace_back("truncateLength", std::to_string(mask->length));
  }
  return schema;
}

Draft change_draft(const TableSchema& table, const TableShape& shape, const RecordKind& kind) {
  return ChangeDraft(table, shape, kind).make();
}

Draft notice_draft(Notice::Kind kind, bool has_transaction, std::string_view database, const EventOptions& options) {
  if (kind == Notice::Kind::heartbeat) return heartbeat_draft(options);
  if (kind == Notice::Kind::message) return message_draft(database, has_transaction, options);
  return transaction_draft(kind == Notice::Kind::end, options);
}

std::optional<OutboxColumns> outbox_columns(const TableSchema& table, const EventOptions& options) {
  if (!options.has_outbox_router) return std::nullopt;
  Draft draft = change_draft(table, TableShape(table, options), {});
  transform(draft, options.transforms);
  const auto expect = [&](std::optional<std::size_t> column, std::initializer_list<ColumnType::Kind> kinds,
                          const char* what) {
    if (!column || std::ranges::count(kinds, table.columns[*column].type.kind) > 0) return;
    throw Error(ErrorKind::usage,
                fmt::format("{} of {} is no {}", table.columns[*column].name, table.identity->label, what),
                "Name another column in the outbox's settings");
  };
  if (draft.outbox) {
    expect(draft.outbox->partition, {ColumnType::Kind::integer}, "integer, and so cannot be a partition");
    expect(draft.outbox->timestamp, {ColumnType::Kind::timestamp, ColumnType::Kind::timestamptz}, "timestamp");
  }
  return draft.outbox;
}

std::string routed_topic(const TableSchema& table, const EventOptions& options) {
  if (options.transforms.empty()) return options.topic_of(table.identity->table_name());
  Draft draft = change_draft(table, TableShape(table, options), {});
  return transform(draft, options.transforms) ? draft.topic : "";
}

}  // namespace detoast
