#include "formats/debezium/encode/envelope_encoder.h"

#include <algorithm>
#include <chrono>

#include "formats/debezium/convert/slot_values.h"
#include "formats/debezium/encode/bad_bytes.h"
#include "formats/debezium/encode/outbox_writer.h"

namespace detoast {
namespace {

using Before = RecordKind::Before;

// A table has about five kinds of record, and a further one for each set of columns whose NULLs its schema would lose.
constexpr std::size_t max_kinds = 32;

}  // namespace

struct EnvelopeEncoder::Prepared {
  /// A column in which a NULL needs another schema: the catalog may be newer than the event, and converters read a null
  /// as the field's default.
  struct Strict {
    std::size_t column;
    bool refuses_nulls;
    bool refuses_null_items;
  };

  TableShape shape;
  std::vector<Strict> strict;
  /// Those whose NULLs the format cannot tell from empty values.
  std::vector<std::size_t> collections;
  std::map<RecordKind, RecordWriter> writers;
  /// Null unless the table is an outbox.
  std::unique_ptr<OutboxWriter> outbox;
};

EnvelopeEncoder::EnvelopeEncoder(EventOptions options, registry::Registry* registry, Offloader* offloader)
    : options_(std::move(options)), converters_(options_, registry), offloader_(offloader) {}

EnvelopeEncoder::Prepared& EnvelopeEncoder::prepare(const TableSchema& table) const {
  return table.attached<Prepared>(this, [&] {
    using Format = ConverterOptions::Format;
    using Is = ConnectSchema::Kind;
    Prepared prepared{TableShape(table, options_)};
    const ValueModes modes = options_.value.adapt(options_.modes);
    const bool is_our_own = !options_.follows_connector;
    for (std::size_t i = 0; modes.has_schemas && i < table.columns.size(); ++i) {
      if (prepared.shape.columns[i].is_left_out) continue;
      const ConnectSchema field = column_schema(table.columns[i], nullptr, options_, modes);
      const bool hides_nulls = is_our_own && options_.value.format == Format::json && !field.default_json.empty();
      const Prepared::Strict strict{i, !field.is_optional || hides_nulls,
                                    field.kind == Is::array && !field.parts[0].is_optional};
      if (strict.refuses_nulls || strict.refuses_null_items) prepared.strict.push_back(strict);
      if (is_our_own && options_.value.format == Format::protobuf && (field.kind == Is::array || field.kind == Is::map))
        prepared.collections.push_back(i);
    }
    if (const std::optional<OutboxColumns> columns = outbox_columns(table, options_))
      prepared.outbox = std::make_unique<OutboxWriter>(*columns, converters_);
    return prepared;
  });
}

const Event& EnvelopeEncoder::with_sound_texts(const Event& event) {
  if (event.schema == nullptr || !event.schema->may_have_bad_bytes) return event;
  if (!options_.mends_texts) {
    check_texts(event);
    return event;
  }
  mended_texts_.clear();
  mend_texts(mended_ = event, mended_texts_);
  return mended_;
}

std::span<const Record> EnvelopeEncoder::encode(const Item& item) {
  const Event& event = with_sound_texts(item.event);
  const std::int64_t now_ns = std::chrono::system_clock::now().time_since_epoch() / std::chrono::nanoseconds(1);
  Occasion occasion{event, now_ns, 0, event.old_cells, event.cells, scratch_, scratch_values_};
  record_count_ = 0;
  if (const Notice* const notice = event.capture.notice) {
    const std::pair kind(notice->kind, event.capture.transaction_order > 0);
    auto writer = notices_.find(kind);
    if (writer == notices_.end()) {
      Draft draft = notice_draft(kind.first, kind.second, event.table.database, options_);
      writer = notices_.try_emplace(kind, std::move(draft), nullptr, converters_).first;
    }
    Record* const record = add_record(writer->second, occasion);
    if (record != nullptr && notice->kind == Notice::Kind::heartbeat) record->partition = 0;
    return {records_.data(), record_count_};
  }

  Prepared& prepared = prepare(*event.schema);
  if (prepared.shape.count_records(event) == 0) return {};
  if (prepared.writers.size() > max_kinds) prepared.writers.clear();
  offloaded_.clear();
  if (prepared.shape.hides_key || offloader_ != nullptr) {
    shown_values_.clear();
    occasion.before = shown_row(prepared, *event.schema, event.old_cells, before_);
    occasion.after = shown_row(prepared, *event.schema, event.cells, after_);
  }
  if (!prepared.outbox || options_.keeps_outbox_rows) {
    add_changes(prepared, occasion);
  } else if (prepared.outbox->write(prepared.shape, occasion, buffers_[0], records_[0])) {
    flag_offloaded(*event.schema, records_[record_count_++]);
  }
  return {records_.data(), record_count_};
}

// Only a key's columns come here in the clear.
std::span<const Cell> EnvelopeEncoder::shown_row(const Prepared& prepared, const TableSchema& table,
                                                 const std::vector<Cell>& row, std::vector<Cell>& copy) {
  copy = row;
  for (std::size_t i = 0; i < copy.size(); ++i) {
    const TableShape::Column& column = prepared.shape.columns[i];
    Cell& cell = copy[i];
    if (column.is_key && column.mask != nullptr) prepared.shape.mask(i, table.columns[i].type, cell, shown_values_);
    if (offloader_ == nullptr || column.is_left_out || !cell.has_value() ||
        !offloader_->may_be_large(cell.bytes.size())) {
      continue;
    }
    scratch_.clear();
    append_column_json(scratch_, table, i, cell,
                       {*options_.mapping, options_.markers, options_.value.adapt(options_.modes)});
    const std::optional<std::string> reference = offloader_->offload(scratch_);
    if (!reference) continue;
    cell.bytes = shown_values_.copy(*reference);
    cell.encoding = Encoding::json_any;
    if (std::ranges::count(offloaded_, i) == 0) offloaded_.push_back(i);
  }
  return copy;
}

void EnvelopeEncoder::add_changes(Prepared& prepared, Occasion occasion) {
  const Event& event = occasion.event;
  const TableShape& shape = prepared.shape;
  const bool is_whole = event.capture.old_row_is_whole;
  RecordKind kind{.is_key_change = shape.changes_key(event),
                  .has_key = shape.is_row_key ? event.key.has_value() : event.op != Op::truncate,
                  .has_transaction = event.capture.transaction_order > 0};
  if ((event.op == Op::remove || kind.is_key_change) && !shape.skips('d')) {
    kind.op = 'd';
    kind.before = is_whole ? Before::whole : Before::filler;
    add_change(prepared, kind, occasion);
    RecordKind tombstone = kind;
    tombstone.is_tombstone = true;
    const bool has_key = kind.has_key && !shape.message_key.empty();
    if (options_.has_tombstones && (has_key || options_.follows_connector)) add_change(prepared, tombstone, occasion);
    ++occasion.order_offset;
  }
  if (event.op == Op::remove || (kind.is_key_change && shape.skips('c'))) return;
  kind.op = kind.is_key_change ? 'c' : letter_of(event.op);
  kind.before = is_whole && !kind.is_key_change ? Before::whole : Before::none;
  if (Record* const record = add_change(prepared, kind, occasion)) add_flags(prepared, event, *record);
}

Record* EnvelopeEncoder::add_change(Prepared& prepared, RecordKind kind, const Occasion& occasion) {
  const bool has_after = kind.op != 'd' && kind.op != 't';
  for (const Prepared::Strict& strict : prepared.strict) {
    const auto has_lost_null = [&](std::span<const Cell> row) {
      const Cell& cell = row[strict.column];
      if (cell.presence == Presence::null) return strict.refuses_nulls;
      return strict.refuses_null_items && options_.mapping->may_have_null_element(cell.bytes);
    };
    if ((kind.before == Before::whole && has_lost_null(occasion.before)) ||
        (has_after && has_lost_null(occasion.after)))
      kind.made_optional.push_back(strict.column);
  }
  auto writer = prepared.writers.find(kind);
  if (writer == prepared.writers.end()) {
    const TableSchema& table = *occasion.event.schema;
    writer = prepared.writers
                 .try_emplace(kind, change_draft(table, prepared.shape, kind), &table, converters_, !prepared.outbox)
                 .first;
  }
  Record* const record = add_record(writer->second, occasion);
  if (record != nullptr) flag_offloaded(*occasion.event.schema, *record);
  return record;
}

void EnvelopeEncoder::flag_offloaded(const TableSchema& table, Record& record) {
  if (offloaded_.empty() || !record.value) return;
  offloaded_names_.clear();
  for (const std::size_t i : offloaded_)
    append_listed_name(offloaded_names_, field_name(table.columns[i].name, options_.field_names));
  record.headers.push_back({offloaded_header, offloaded_names_});
}

Record* EnvelopeEncoder::add_record(const RecordWriter& writer, const Occasion& occasion) {
  if (writer.is_dropped()) return nullptr;
  writer.write(occasion, leaves_out_long_texts_, buffers_.at(record_count_), records_.at(record_count_));
  return &records_[record_count_++];
}

void EnvelopeEncoder::add_flags(const Prepared& prepared, const Event& event, Record& record) {
  const bool has_flags = std::ranges::any_of(event.cells, [](const Cell& cell) { return cell.fill > Fill::exact; });
  for (std::size_t i = 0; has_flags && i < all_flags.size(); ++i) {
    flags_[i] = flagged_columns(event, all_flags[i]);
    if (!flags_[i].empty()) record.headers.push_back({all_flags[i].header, flags_[i]});
  }
  null_names_.clear();
  for (const std::size_t i : prepared.collections) {
    if (!event.cells.empty() && event.cells[i].presence == Presence::null)
      append_listed_name(null_names_, event.cells[i].name);
  }
  if (!null_names_.empty()) record.headers.push_back({null_header, null_names_});
}

}  // namespace detoast
