#include "connectors/mysql/debezium/topic_lookup.h"

#include <fmt/core.h>

#include "connectors/kit/topic_lookups.h"
#include "connectors/mysql/catalog/view.h"
#include "connectors/mysql/values/debezium_values.h"
#include "connectors/mysql/values/json_keys.h"
#include "processor/base/log.h"
#include "processor/model/value_codec.h"

namespace detoast::mysql {

TopicLookup::TopicLookup(const Address& address, const DebeziumConfig* connector, const StopFlag& stop)
    : address_(address), connector_(connector), stop_(stop) {
  if (connector == nullptr) return;
  const std::string& binary = connector->binary_mode;
  modes_.binary = binary == "hex"               ? BinaryMode::hex
                  : binary == "base64-url-safe" ? BinaryMode::base64_url
                  : binary == "base64"          ? BinaryMode::base64
                                                : BinaryMode::bytes;
  const std::string& time = connector->time_mode;
  modes_.time = time == "connect"        ? TimeMode::connect
                : time == "microseconds" ? TimeMode::micros
                : time == "nanoseconds"  ? TimeMode::nanos
                                         : TimeMode::adaptive;
}

Connection* TopicLookup::open_view(std::span<const LookupRequest> requests) {
  // The catalog has said why it has no reading of such a table.
  if (requests.front().event->topic.catalog == nullptr) return nullptr;
  if (!sql_) server_.emplace(address_, sql_.emplace(Server::connect_to(address_, stop_)), stop_);
  View::open_once_visible(*sql_, server_.value(), server_->log_end(*sql_));
  return &*sql_;
}

ShownPart TopicLookup::shown_part(const Event& event, const Cell& cell, const ColumnType& type) const {
  ShownPart shown(connector_, event.topic.catalog->label, std::string(cell.name), type.kind == ColumnType::Kind::text,
                  static_cast<std::size_t>(type.size.value_or(0)));
  shown.limit_by(cell);
  return shown;
}

// A message key need not be one row's, so an event is sought by the key that the table has.
std::optional<std::string> TopicLookup::key_of(const Event& event, const TableScan& scan) {
  std::string key;
  Arena arena;
  for (const std::size_t column : scan.schema.key) {
    const ColumnDefinition& definition = scan.definition.columns[column];
    const ColumnType& type = scan.schema.columns[column].type;
    const auto cell = std::ranges::find(event.cells, definition.name, &Cell::name);
    const bool is_shifted = connector_ != nullptr && connector_->transforms.changes_times &&
                            type.kind >= ColumnType::Kind::date && type.kind <= ColumnType::Kind::timestamptz;
    std::optional<std::string> json;
    if (cell != event.cells.end() && cell->has_value() && !is_shifted && shown_part(event, *cell, type).shows_all())
      json = event.topic.codec == nullptr
                 ? std::string(cell->bytes)
                 : event.topic.codec->to_json(static_cast<std::size_t>(cell - event.cells.begin()), cell->bytes);
    try {
      put_text(key, cell_of_json(definition, index_.parse(arena.copy(json.value_or("null"))), modes_, arena));
    } catch (const Error&) {
      log::warn_once(
          fmt::format("rows of {} cannot be looked up: its events lack {}, a column of its key, or have it masked or "
                      "in an unknown form",
                      event.topic.catalog->label, definition.name));
      return std::nullopt;
    }
  }
  return key;
}

void TopicLookup::answer(Event& event, std::size_t cell, const ColumnSchema& column, RawValue value, Arena& arena) {
  const Cell& open = event.cells[cell];
  const ShownPart shown = shown_part(event, open, column.type);
  const bool is_bytes = column.type.kind == ColumnType::Kind::bytea;
  if (shown.shows_nothing() || (!is_bytes && column.type.kind != ColumnType::Kind::text)) return;
  if (value.presence == Presence::null) {
    if (open.can_be_null) event.looked_up.values.push_back({.cell = cell, .encoding = open.encoding, .is_null = true});
    return;
  }
  // Only the connector says how a topic has bytes whose marker is not base64, and the other way round is another type.
  if (is_bytes ? open.marker_form != MarkerForm::base64 && connector_ == nullptr
               : open.marker_form == MarkerForm::base64)
    return;
  std::string json;
  append_debezium_json(json, column.type, value.text, modes_);
  add_looked_up_json(event, cell, std::move(json), Encoding::json_string, shown, arena);
}

}  // namespace detoast::mysql
