#include "formats/debezium/decode/change_facts.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <limits>

#include "processor/base/bytes.h"
#include "processor/model/flags.h"

namespace detoast {
namespace {

Op op_of(std::string_view letter) {
  constexpr std::string_view letters = "cudrt";
  constexpr std::array ops{Op::create, Op::update, Op::remove, Op::snapshot, Op::truncate};
  const std::size_t index = letter.size() == 1 ? letters.find(letter[0]) : std::string_view::npos;
  return index == std::string_view::npos ? Op::other : ops[index];
}

std::int64_t time_us(ChangeFacts::Number micros, ChangeFacts::Number millis) {
  constexpr std::int64_t max_ms = std::numeric_limits<std::int64_t>::max() / 1000;
  return micros ? *micros : std::clamp<std::int64_t>(millis.value_or(0), 0, max_ms) * 1000;
}

// Each connector has its own order of events and its own meaning of the marker.
bool is_of_binlog(std::string_view type) {
  if (type == "mysql" || type == "mariadb") return true;
  if (type.empty() || type == "postgresql") return false;
  const bool is_name = type.size() <= 40 && std::ranges::all_of(type, [](unsigned char c) { return std::isalnum(c); });
  throw Error(ErrorKind::usage,
              fmt::format("the event is from Debezium's {} connector, and detoast can place and fill only those of its "
                          "postgresql, mysql and mariadb connectors",
                          is_name ? type : "unknown"),
              "Leave that connector's topics out");
}

void place(const ChangeFacts& facts, const RecordContext& record, Event& event) {
  event.table.database = facts.database;
  event.table.schema = facts.schema;
  event.table.name = facts.table;
  event.lsn = Lsn{static_cast<std::uint64_t>(facts.lsn.value_or(0))};
  if (facts.xid) event.xid = static_cast<std::uint32_t>(*facts.xid);
  event.commit_time_us = time_us(facts.commit_us, facts.commit_ms);
  if (!is_of_binlog(facts.connector_type.empty() ? record.connector_type : facts.connector_type)) return;
  event.source.may_withhold_null = event.source.shares_lsns = true;
  event.table.schema = facts.database;
  if (facts.offset && !facts.file.empty())
    event.lsn = Lsn{log_number(facts.file, static_cast<std::uint64_t>(*facts.offset))};
  // An insert can have markers too, and a delete's LSN.
  if (record.other_key.empty()) event.topic.key_change = KeyChange::no;
}

/// With JsonConverter as header.converter, a text has quotes around it, and perhaps a schema.
std::string_view header_text(std::string_view text) {
  constexpr std::string_view payload = R"("payload":)";
  if (const std::size_t at = text.starts_with('{') ? text.rfind(payload) : std::string_view::npos;
      at != std::string_view::npos && text.ends_with('}')) {
    text = text.substr(at + payload.size(), text.size() - at - payload.size() - 1);
  }
  return text.size() >= 2 && text.starts_with('"') && text.ends_with('"') ? text.substr(1, text.size() - 2) : text;
}

std::string_view dotted(std::initializer_list<std::string_view> parts, std::string& scratch) {
  scratch.clear();
  for (const std::string_view part : parts) {
    if (!part.empty()) scratch.append(scratch.empty() ? "" : ".").append(part);
  }
  return scratch;
}

}  // namespace

void RecordContext::see_header(std::string_view name, std::string_view text) {
  if (!name.starts_with("__debezium.")) {
    if (name == looked_up_flag.header) looked_up_columns = text;
    other_headers.emplace_back(name, header_text(text));
  } else if (name == "__debezium.newkey" || name == "__debezium.oldkey") {
    key_change = KeyChange::yes;
    other_key = text;
  } else if (name == "__debezium.context.connectorName") {
    connector_type = header_text(text);
  }
}

void ChangeFacts::set(std::string_view name, std::string_view text) {
  if (text.empty()) return;
  Number number(std::in_place);
  const char* const end = text.data() + text.size();
  if (const auto [stop, error] = std::from_chars(text.data(), end, *number); error != std::errc{} || stop != end)
    number.reset();
  if (name == "op" && text.size() == 1) op = text;
  if (name == "ts_us") sent_us = number;
  if (name == "ts_ms") sent_ms = number;
  if (name == "source_ts_us") commit_us = number;
  if (name == "source_ts_ms") commit_ms = number;
  if (name.starts_with("source_")) name.remove_prefix(std::string_view("source_").size());
  if (name == "connector") connector_type = text;
  if (name == "name") connector = text;
  if (name == "db") database = text;
  if (name == "schema") schema = text;
  if (name == "table") table = text;
  if (name == "lsn") lsn = number;
  if (name == "file") file = text;
  if (name == "pos") offset = number;
  if (name == "txId") xid = number;
  if (name == "snapshot") is_incremental = text == "incremental";
}

bool is_added_field(std::string_view name) {
  if (!name.starts_with("__")) return false;
  name.remove_prefix(2);
  constexpr std::array<std::string_view, 23> known{"deleted", "op",      "table",     "schema",   "db",    "name",
                                                   "lsn",     "txId",    "ts_ms",     "ts_us",    "ts_ns", "snapshot",
                                                   "xmin",    "version", "connector", "sequence", "file",  "pos",
                                                   "row",     "gtid",    "server_id", "thread",   "query"};
  return name.starts_with("source_") || name.starts_with("transaction_") || std::ranges::count(known, name) > 0;
}

bool nulls_are_real(const Event& event) {
  return event.op == Op::snapshot || (event.op == Op::create && event.topic.key_change == KeyChange::no);
}

void ChangeDescriber::describe_other(const RecordContext& record, Event& event) {
  event.source.redelivers = true;
  event.topic.partition = record.partition;
  event.topic.key_change = record.key_change;
  event.topic.produced_us = time_us({}, record.timestamp_ms);
}

void ChangeDescriber::describe_envelope(const ChangeFacts& facts, const RecordContext& record, Arena& arena,
                                        Event& event) {
  describe_other(record, event);
  place(facts, record, event);
  event.op = op_of(facts.op.value_or(""));
  event.table.label = arena.copy(dotted({facts.connector, event.table.schema, facts.table}, scratch_));
  scratch_ = "e";
  for (const std::string_view part : {facts.connector, facts.database, facts.schema, facts.table})
    put_text(scratch_, part);
  event.table.id = arena.copy(scratch_);
  if (event.op != Op::snapshot) return;
  event.read_at.commit_time_us = std::max(event.commit_time_us, time_us(facts.sent_us, facts.sent_ms));
  if (!facts.is_incremental) event.topic.snapshot_view = name_view(facts.connector, event, arena);
}

void ChangeDescriber::describe_flattened(const ChangeFacts* facts, const RecordContext& record, Arena& arena,
                                         Event& event) {
  describe_other(record, event);
  if (record.topic.empty() && facts != nullptr) last_flattened_table_ = dotted({facts->schema, facts->table}, scratch_);
  event.table.id = arena.copy(scratch_.assign("f").append(record.topic.empty() ? last_flattened_table_ : record.topic));
  event.table.label = event.table.id.substr(1);
  event.op = Op::remove;
  event.topic.is_flattened = true;
  if (facts == nullptr) return;
  place(*facts, record, event);
  event.topic.source_table = arena.copy(dotted({event.table.schema, facts->table}, scratch_));
  event.topic.is_op_guessed = !facts->op && !facts->is_deleted;
  if (!facts->is_deleted)
    event.op = facts->op ? op_of(*facts->op) : record.key_change == KeyChange::yes ? Op::create : Op::update;
  if (event.source.shares_lsns && event.topic.is_op_guessed) {
    event.topic.key_trust = KeyTrust::unreliable;
    event.topic.key_problem =
        "its records do not tell an insert, whose marker stands for a default, from an update. Add op to the "
        "transform's add.fields";
  }
  if (event.op != Op::snapshot || event.commit_time_us == 0) return;
  // The record's own timestamp stands in for the envelope's where that was not added.
  const std::int64_t sent_us = time_us(facts->sent_us, facts->sent_ms);
  event.read_at.commit_time_us = std::max(event.commit_time_us, sent_us != 0 ? sent_us : event.topic.produced_us);
  if (!event.source.shares_lsns) event.topic.snapshot_view = name_view(event.table.id, event, arena);
}

void ChangeDescriber::finish_row(const RecordContext& record, Event& event) {
  event.small_means_inline = event.op != Op::snapshot;
  if (event.source.may_withhold_null) {
    for (Cell& cell : event.cells) cell.can_be_withheld |= cell.presence == Presence::null;
  }
  if (record.looked_up_columns.empty()) return;
  const std::vector<std::string> names = split_names(record.looked_up_columns);
  for (Cell& cell : event.cells) cell.inexact = !cell.is_open() && std::ranges::count(names, cell.name) > 0;
}

std::string_view ChangeDescriber::name_view(std::string_view connector, const Event& event, Arena& arena) {
  // Incremental snapshot rows have no LSN, and each has a time of its own.
  if (event.lsn == Lsn{} || event.commit_time_us == 0) return {};
  scratch_.clear();
  put_text(scratch_, connector);
  put_varint(scratch_, number(event.lsn));
  put_signed_varint(scratch_, event.commit_time_us);
  return arena.copy(scratch_);
}

}  // namespace detoast
