#include "connectors/postgres/events/envelope_encoder.h"

#include <algorithm>
#include <chrono>

namespace detoast::postgres {
namespace {

char letter_of(const Event& event) {
  if (event.op == Op::create || event.old_key) return 'c';
  if (event.op == Op::update) return 'u';
  return event.op == Op::snapshot ? 'r' : 't';
}

}  // namespace

EventOptions without_schemas(EventOptions options) {
  options.modes.has_schemas = false;
  return options;
}

EnvelopeEncoder::EnvelopeEncoder(const EventOptions& options, std::unique_ptr<EventFormat> format)
    : format_(format ? std::move(format) : std::make_unique<JsonFormat>(options)), plain_(without_schemas(options)) {}

std::span<const Record> EnvelopeEncoder::encode(const Item& item) {
  const Event& event = item.event;
  const RowChange& change = RowChange::of(item);
  const TableLayout& layout = *change.layout;
  const std::int64_t now_ns = std::chrono::system_clock::now().time_since_epoch() / std::chrono::nanoseconds(1);
  record_count_ = 0;
  pgoutput::read_tuple(change.old_tuple, layout.columns.size(), old_values_);
  new_values_.resize(event.cells.size());
  std::ranges::transform(event.cells, new_values_.begin(), [](const Cell& cell) {
    return pgoutput::TupleValue{cell.has_value() ? Presence::present : cell.presence, cell.bytes};
  });
  const RowValues before = old_values_;
  const RowValues after = new_values_;
  old_key_.clear();
  new_key_.clear();
  if (event.key && event.op != Op::remove) format_->write_key(new_key_, layout, after);

  if (event.op == Op::remove || event.old_key) {
    if (event.key) format_->write_key(old_key_, layout, before);
    format_->write_envelope(delete_value_, {change, event, 'd', &before, nullptr, now_ns});
    add_record(layout, old_key_).value = delete_value_;
    if (event.key) add_record(layout, old_key_);
    if (!event.old_key) return {records_.data(), record_count_};
    plain_.write_key(old_key_header_, layout, before);
    plain_.write_key(new_key_header_, layout, after);
    for (std::size_t i = 0; i < record_count_; ++i)
      records_[i].headers.push_back({"__debezium.newkey", new_key_header_});
  }

  format_->write_envelope(value_,
                          {change, event, letter_of(event), change.old_is_whole && !event.old_key ? &before : nullptr,
                           event.op == Op::truncate ? nullptr : &after, now_ns});
  Record& record = add_record(layout, new_key_);
  record.value = value_;
  if (event.old_key) record.headers.push_back({"__debezium.oldkey", old_key_header_});
  const bool has_flags = std::ranges::any_of(event.cells, [](const Cell& cell) { return cell.fill > Fill::exact; });
  for (std::size_t i = 0; has_flags && i < all_flags.size(); ++i) {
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

}  // namespace detoast::postgres
