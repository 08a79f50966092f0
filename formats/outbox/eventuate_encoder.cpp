#include "formats/outbox/eventuate_encoder.h"

#include <fmt/core.h>

#include <charconv>

#include "formats/debezium/encode/bad_bytes.h"
#include "formats/json/json_text.h"

namespace detoast {
namespace {

using Table = EventuateSettings::Table;

Error unfit_row(const Event& event, std::string_view column, std::string_view problem, const std::string& fix = {}) {
  return unroutable(fmt::format("{} of {} {}", column, event.table.label, problem), fix);
}

}  // namespace

void check_eventuate_table(const TableSchema& table, Table kind) {
  using Names = std::vector<std::string_view>;
  for (const std::string_view name : kind == Table::tram
                                         ? Names{"id", "destination", "headers", "payload"}
                                         : Names{"event_id", "event_type", "event_data", "entity_type", "entity_id"}) {
    if (table.find_column(name)) continue;
    throw Error(ErrorKind::usage,
                fmt::format("{} has no column {}, so it is not Eventuate's table {}", table.identity->label, name,
                            kind == Table::tram ? "message" : "events"),
                "Check --table and --outbox");
  }
}

std::optional<std::string_view> EventuateEncoder::text_of(const Event& event, std::string_view column) {
  const std::optional<std::size_t> index = event.schema->find_column(column);
  if (!index || !event.cells[*index].has_value()) return std::nullopt;
  return event.schema->read_text(*index, event.cells[*index], texts_);
}

std::string_view EventuateEncoder::made_id(const Event& event, std::string_view column) {
  const std::string_view digits = text_of(event, column).value_or("");
  std::uint64_t number = 0;
  if (std::from_chars(digits.data(), digits.data() + digits.size(), number).ec != std::errc{})
    throw unroutable(fmt::format("a row of {} has no id", event.table.label));
  if (!settings_.outbox_id) {
    throw Error(ErrorKind::usage, fmt::format("the rows of {} leave their ids to the database", event.table.label),
                "Give --outbox-id with the application's eventuate.outbox.id");
  }
  return texts_.copy(fmt::format("{:016x}-{:016x}", number, *settings_.outbox_id));
}

void EventuateEncoder::append_member(std::string_view name, std::optional<std::string_view> text) {
  append_json_string(body_ += body_.ends_with('{') ? "" : ",", name);
  text ? append_json_string(body_ += ':', *text) : void(body_ += ":null");
}

JsonValue EventuateEncoder::read_headers(const Event& event) {
  JsonValue headers;
  try {
    headers = index_.parse(texts_.copy(text_of(event, "headers").value_or("")));
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::input) throw;
  }
  if (!headers.is(JsonType::object)) throw unfit_row(event, "headers", "is no JSON object");
  for (const JsonValue header : headers) {
    if (header.is(JsonType::array) || header.is(JsonType::object))
      throw unfit_row(event, "headers", "has a header that is no string");
  }
  return headers;
}

void EventuateEncoder::write_tram(const Event& event) {
  const JsonValue headers = read_headers(event);
  const auto header = [&](std::string_view name) {
    const JsonValue value = headers[name];
    return value.is_nothing() ? "" : value.is(JsonType::string) ? value.text(texts_) : value.raw();
  };
  record_.topic = text_of(event, "destination").value_or("");
  record_.id = header("ID");
  const bool lacks_id = record_.id.empty();
  if (lacks_id) record_.id = text_of(event, "id").value_or("");
  if (record_.id.empty()) record_.id = made_id(event, "dbid");
  record_.key = headers["PARTITION_ID"].is_nothing() ? record_.id : header("PARTITION_ID");

  append_member("payload", text_of(event, "payload"));
  body_ += R"(,"headers":{)";
  for (const JsonValue member : headers) {
    if (!lacks_id || !member.has_name("ID"))
      append_canonical(body_ += body_.ends_with('{') ? "" : ",", member.raw_member());
  }
  if (lacks_id) append_member("ID", record_.id);
  body_ += '}';
}

void EventuateEncoder::write_local(const Event& event) {
  const std::optional<std::string_view> type = text_of(event, "entity_type");
  std::string topic;
  for (const char c : type.value_or("")) c == '$' ? topic += "_DLR_" : topic += c;
  record_.topic = texts_.copy(topic);
  record_.id = text_of(event, "event_id").value_or("");
  if (record_.id.empty()) record_.id = made_id(event, "id");
  record_.key = text_of(event, "entity_id");
  if (!record_.key) throw unfit_row(event, "entity_id", "is NULL, so the message has no key");

  append_member("id", record_.id);
  append_member("entityId", record_.key);
  append_member("entityType", type);
  append_member("eventData", text_of(event, "event_data"));
  append_member("eventType", text_of(event, "event_type"));
  append_member("binlogFileOffset", std::nullopt);
  append_member("metadata", text_of(event, "metadata"));
}

std::span<const Record> EventuateEncoder::encode(const Item& item) {
  const Event& event = item.event;
  if (event.op != Op::create && event.op != Op::snapshot) return {};
  event.schema->attached<bool>(this, [&] {
    check_eventuate_table(*event.schema, settings_.table);
    return true;
  });
  texts_.clear();
  // It can be a number, a boolean or a bit.
  if (text_of(event, "published").value_or("").find_first_not_of(std::string_view("0f\0", 3)) != std::string_view::npos)
    return {};
  if (event.schema->may_have_bad_bytes) check_texts(event);
  body_ = "{";
  settings_.table == Table::tram ? write_tram(event) : write_local(event);
  check_destination(record_.topic);
  record_.value = body_ += '}';
  record_.key_form = settings_.has_json_keys ? Record::Form::json : Record::Form::text;
  if (settings_.has_json_keys) record_.key = texts_.copy(json_string(record_.key.value_or("")));
  record_.is_from_outbox = true;
  return {&record_, 1};
}

}  // namespace detoast
