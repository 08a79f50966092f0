#include "connectors/postgres/capture/envelope_encoder.h"

#include <fmt/format.h>

#include <chrono>

#include "connectors/postgres/values/debezium_values.h"
#include "processor/json/json_text.h"

namespace detoast::postgres {
namespace {

using pgoutput::TupleValue;

char letter_of(Op op) {
  switch (op) {
    case Op::create:
      return 'c';
    case Op::update:
      return 'u';
    case Op::remove:
      return 'd';
    case Op::snapshot:
      return 'r';
    default:
      return 't';
  }
}

template <class Integer>
void append_number(std::string& out, Integer value) {
  const fmt::format_int digits(value);
  out.append(digits.data(), digits.size());
}

void append_fine_times(std::string& out, std::int64_t time_ns) {
  append_number(out.append(R"(,"ts_us":)"), time_ns / 1000);
  append_number(out.append(R"(,"ts_ns":)"), time_ns);
}

}  // namespace

EnvelopeEncoder::EnvelopeEncoder(std::string_view connector, Markers markers)
    : source_start_(fmt::format(R"(,"source":{{"version":"detoast-{}","connector":"postgresql","name":{},"ts_ms":)",
                                DETOAST_VERSION, json_string(connector))),
      markers_(std::move(markers)) {}

std::span<const Record> EnvelopeEncoder::encode(const Item& item) {
  const Event& event = item.event;
  const RowChange& change = RowChange::of(item);
  const TableLayout& layout = *change.layout;
  record_count_ = 0;
  pgoutput::read_tuple(change.old_tuple, layout.columns.size(), old_values_);
  new_values_.clear();
  for (const Cell& cell : event.cells)
    new_values_.push_back({cell.has_value() ? Presence::present : cell.presence, cell.bytes});
  old_key_.clear();
  new_key_.clear();
  if (event.key && event.op != Op::remove) write_key(new_key_, layout, new_values_);

  if (event.op == Op::remove || event.old_key) {
    if (event.key) write_key(old_key_, layout, old_values_);
    write_envelope(delete_value_, item, Op::remove, true);
    add_record(layout, old_key_).value = delete_value_;
    if (event.key) add_record(layout, old_key_);
    if (!event.old_key) return {records_.data(), record_count_};
    for (std::size_t i = 0; i < record_count_; ++i) records_[i].headers.push_back({"__debezium.newkey", new_key_});
  }

  write_envelope(value_, item, event.old_key ? Op::create : event.op, change.old_is_whole && !event.old_key);
  Record& record = add_record(layout, new_key_);
  record.value = value_;
  if (event.old_key) record.headers.push_back({"__debezium.oldkey", old_key_});
  for (std::size_t i = 0; i < all_flags.size(); ++i) {
    flags_[i] = flagged_columns(event, all_flags[i]);
    if (!flags_[i].empty()) record.headers.push_back({all_flags[i].header, flags_[i]});
  }
  return {records_.data(), record_count_};
}

Record& EnvelopeEncoder::add_record(const TableLayout& layout, const std::string& key) {
  Record& record = records_.at(record_count_++);
  record.topic = layout.table->topic;
  record.key = key.empty() ? std::nullopt : std::optional<std::string_view>(key);
  record.value.reset();
  record.headers.clear();
  return record;
}

void EnvelopeEncoder::append_value(std::string& out, const TableLayout::Column& column, const TupleValue& value) const {
  if (out.back() != '{') out += ',';
  append_json_string(out, column.name);
  out += ':';
  if (value.presence == Presence::present) {
    append_debezium_value(out, column.type, value.text);
  } else {
    out +=
        value.presence == Presence::null ? std::string_view("null") : markers_.json(default_marker_form(column.type));
  }
}

void EnvelopeEncoder::append_row(std::string& out, const TableLayout& layout,
                                 const std::vector<TupleValue>& values) const {
  out += '{';
  for (std::size_t i = 0; i < values.size(); ++i) append_value(out, layout.columns[i], values[i]);
  out += '}';
}

void EnvelopeEncoder::write_key(std::string& out, const TableLayout& layout,
                                const std::vector<TupleValue>& values) const {
  out = '{';
  for (const std::size_t column : layout.key) append_value(out, layout.columns[column], values[column]);
  out += '}';
}

void EnvelopeEncoder::write_envelope(std::string& out, const Item& item, Op op, bool with_before) {
  const Event& event = item.event;
  const RowChange& change = RowChange::of(item);
  const TableLayout& layout = *change.layout;
  out = R"({"before":)";
  with_before ? append_row(out, layout, old_values_) : void(out += "null");
  out += R"(,"after":)";
  op != Op::remove&& op != Op::truncate ? append_row(out, layout, new_values_) : void(out += "null");

  append_number(out.append(source_start_), event.commit_time_us / 1000);
  out += op == Op::snapshot ? R"(,"snapshot":"true","db":)" : R"(,"snapshot":"false","db":)";
  append_json_string(out, layout.table->database);
  if (change.previous_end == Lsn{}) {
    out += R"(,"sequence":"[null,\")";
  } else {
    append_number(out.append(R"(,"sequence":"[\")"), number(change.previous_end));
    out += R"(\",\")";
  }
  append_number(out, number(change.lsn));
  append_fine_times(out.append(R"(\"]")"), event.commit_time_us * 1000);
  append_json_string(out.append(R"(,"schema":)"), layout.table->schema);
  append_json_string(out.append(R"(,"table":)"), layout.table->name);
  out += R"(,"txId":)";
  event.xid ? append_number(out, *event.xid) : void(out += "null");
  append_number(out.append(R"(,"lsn":)"), number(change.lsn));
  out += R"(,"xmin":null,"origin":null,"origin_lsn":null},"transaction":null,"op":")";
  out += letter_of(op);

  const std::int64_t now_ns = std::chrono::system_clock::now().time_since_epoch() / std::chrono::nanoseconds(1);
  append_number(out.append(R"(","ts_ms":)"), now_ns / 1'000'000);
  append_fine_times(out, now_ns);
  out += '}';
}

}  // namespace detoast::postgres
