#include "formats/debezium/encode/envelope_encoder.h"

#include <algorithm>
#include <chrono>

namespace detoast {
namespace {

char letter_of(const Event& event) {
  if (event.op == Op::create || event.old_key) return 'c';
  if (event.op == Op::update) return 'u';
  return event.op == Op::snapshot ? 'r' : 't';
}

}  // namespace

EnvelopeEncoder::EnvelopeEncoder(const EventOptions& options, std::unique_ptr<EventFormat> format)
    : topic_prefix_(options.topic_prefix),
      format_(format ? std::move(format) : std::make_unique<JsonFormat>(options)),
      plain_(without_schemas(options)) {}

std::span<const Record> EnvelopeEncoder::encode(const Item& item) {
  const Event& event = item.event;
  const TableSchema& table = *event.schema;
  const std::int64_t now_ns = std::chrono::system_clock::now().time_since_epoch() / std::chrono::nanoseconds(1);
  record_count_ = 0;
  const std::string& topic =
      table.attached<std::string>(this, [&] { return topic_of(*table.identity, topic_prefix_); });
  const RowValues before = event.old_cells;
  const RowValues after = event.cells;
  old_key_.clear();
  new_key_.clear();
  if (event.key && event.op != Op::remove) format_->write_key(new_key_, table, after);

  if (event.op == Op::remove || event.old_key) {
    if (event.key) format_->write_key(old_key_, table, before);
    format_->write_envelope(delete_value_, {event, 'd', &before, nullptr, now_ns});
    add_record(topic, old_key_).value = delete_value_;
    if (event.key) add_record(topic, old_key_);
    if (!event.old_key) return {records_.data(), record_count_};
    plain_.write_key(old_key_header_, table, before);
    plain_.write_key(new_key_header_, table, after);
    for (std::size_t i = 0; i < record_count_; ++i)
      records_[i].headers.push_back({"__debezium.newkey", new_key_header_});
  }

  format_->write_envelope(
      value_, {event, letter_of(event), event.capture.old_row_is_whole && !event.old_key ? &before : nullptr,
               event.op == Op::truncate ? nullptr : &after, now_ns});
  Record& record = add_record(topic, new_key_);
  record.value = value_;
  if (event.old_key) record.headers.push_back({"__debezium.oldkey", old_key_header_});
  const bool has_flags = std::ranges::any_of(event.cells, [](const Cell& cell) { return cell.fill > Fill::exact; });
  for (std::size_t i = 0; has_flags && i < all_flags.size(); ++i) {
    flags_[i] = flagged_columns(event, all_flags[i]);
    if (!flags_[i].empty()) record.headers.push_back({all_flags[i].header, flags_[i]});
  }
  return {records_.data(), record_count_};
}

Record& EnvelopeEncoder::add_record(std::string_view topic, const std::string& key) {
  Record& record = records_.at(record_count_++);
  record.topic = topic;
  record.key = key.empty() ? std::nullopt : std::optional<std::string_view>(key);
  record.value.reset();
  record.headers.clear();
  return record;
}

}  // namespace detoast
