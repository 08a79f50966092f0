#include "formats/debezium/decode/table_rules.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "formats/debezium/decode/change_facts.h"
#include "formats/json/json_text.h"
#include "processor/base/bytes.h"
#include "processor/base/log.h"
#include "processor/model/value_codec.h"

namespace detoast {
namespace {

// A hash is cut to its column's length, and a column shorter than this never holds a value out of line.
constexpr std::size_t min_hash_digits = 6;
constexpr std::size_t max_marker_bytes = 4096;

std::optional<std::string> short_text(const Event& event, std::size_t index) {
  const Cell& cell = event.cells[index];
  if (cell.presence != Presence::present || cell.bytes.size() > max_marker_bytes) return std::nullopt;
  const std::optional<std::string> json =
      event.topic.codec == nullptr ? std::string(cell.bytes) : event.topic.codec->to_json(index, cell.bytes);
  if (!json || !json->starts_with('"')) return std::nullopt;
  return unescaped(std::string_view(*json).substr(1, json->size() - 2));
}

bool looks_like_hash(std::string_view text) {
  return text.size() >= min_hash_digits && text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

void withhold(Cell& cell, MarkerForm form) {
  cell.presence = Presence::withheld;
  cell.marker = std::exchange(cell.bytes, {});
  cell.marker_form = form;
}

/// For a value that may or may not be a marker. It stays as it is, with a flag.
void withhold_for_good(Cell& cell) {
  withhold(cell, MarkerForm::text);
  cell.encoding = Encoding::opaque;
  cell.masking = Masking::hidden;
}

}  // namespace

TableRules::TableRules(const DecoderOptions& options, const Event& event)
    : options_(options),
      declared_key_(options.keys.naming({event.table.label, event.topic.source_table})),
      null_is_unchanged_(options.null_is_unchanged.all({event.table.label, event.topic.source_table})) {
  const DebeziumConfig* const connector = options.connector.get();
  if (connector == nullptr) return;
  const TopicFacts& topic = event.topic;
  is_name_exact_ = !event.table.schema.empty() && !event.table.name.empty();
  if (is_name_exact_) {
    table_ = fmt::format("{}.{}", event.table.schema, event.table.name);
  } else if (!topic.routed_from.empty() || connector->transforms.routers.empty()) {
    table_ = connector->table_of(topic.routed_from.empty() ? event.table.label : topic.routed_from);
  }
  const bool has_prefix = !topic.is_flattened && event.table.label != table_;
  if (has_prefix && !event.table.label.starts_with(connector->topic_prefix + '.')) {
    log::warn_once(fmt::format("{} is from another connector than that of --connector, whose topic.prefix is {}",
                               event.table.label, connector->topic_prefix));
  }
  if (topic.is_flattened && topic.source_table.empty() && !topic.key_names_table &&
      connector->merges_tables_into(event.table.label)) {
    key_problem_ =
        "the connector routes several tables to it, and its records do not say which. Add schema and table to "
        "the transform's add.fields";
  } else if (declared_key_.empty() && connector->replaces_key(table_)) {
    key_problem_ =
        "the connector gives it a message key of its own, which may not be one row's. Name the row's key with "
        "--key TABLE:COL, or give --source";
  }
}

void TableRules::add_markers(Column& column, const ColumnMask& mask) const {
  const Markers& markers = options_.markers;
  column.has_mask = true;
  if (mask.is_hash()) column.markers.push_back({mask.hashed(markers.text()).value(), MarkerForm::text, true});
  if (mask.kind != ColumnMask::Kind::truncate) return;
  for (const auto& [whole, form] : {std::pair(markers.text(), MarkerForm::text),
                                    std::pair(markers.json(MarkerForm::hstore_map), MarkerForm::hstore_text)}) {
    const std::optional<std::string_view> cut = first_java_chars(whole, mask.length);
    if (cut && *cut != whole) column.markers.push_back({std::string(*cut), form, false});
  }
}

void TableRules::plan_columns(const Event& event) {
  std::vector<std::string_view> names;
  names.reserve(event.cells.size());
  for (const Cell& cell : event.cells) names.push_back(cell.name);
  const std::vector<bool> nulls = select_columns(null_is_unchanged_, names);
  const DebeziumConfig* const connector = options_.connector.get();
  columns_.clear();
  for (const Cell& cell : event.cells) {
    const bool null_is_marker = nulls[columns_.size()];
    Column& column = columns_.emplace_back(Column{std::string(cell.name), cell.truncated_to, null_is_marker});
    if (cell.truncated_to > 0) add_markers(column, {ColumnMask::Kind::truncate, cell.truncated_to});
    if (connector == nullptr) continue;
    column.is_added = event.topic.is_flattened && connector->transforms.added_fields.contains(cell.name);
    // Where the source's names cannot be had, a mask that may be this column's is taken to be.
    const bool has_true_names = is_name_exact_ && !connector->adjusts_field_names;
    for (const DebeziumConfig::MaskRule& rule : connector->masks) {
      const bool can_tell = has_true_names || (!table_.empty() && rule.columns.is_plain());
      if (!column.is_added && (!can_tell || rule.columns.matches(table_ + '.' + column.name)))
        add_markers(column, rule.mask);
    }
  }
}

void TableRules::find_masked_marker(const Column& column, Event& event, std::size_t index) {
  Cell& cell = event.cells[index];
  const std::optional<std::string> text = short_text(event, index);
  if (!text) return;
  for (const MaskedMarker& marker : column.markers) {
    if (marker.is_hash ? text->size() < min_hash_digits || !marker.text.starts_with(*text) : *text != marker.text)
      continue;
    // An hstore's marker starts with a brace and a quote, as all its values do.
    if (text->size() < min_cut_marker_bytes + (marker.form == MarkerForm::hstore_text ? 2 : 0))
      return withhold_for_good(cell);
    if (marker.is_hash) cell.masking = Masking::hashed;
    return withhold(cell, marker.form);
  }
  if (cell.masking == Masking::none || column.has_mask || !looks_like_hash(*text)) return;
  log::warn_once(
      fmt::format("the connector hashes {} of {}, and with it the marker, so its updates are flagged. To have "
                  "them filled, give --connector with the connector's column.mask.hash setting",
                  cell.name, event.table.label));
  withhold_for_good(cell);
}

void TableRules::apply(Event& event) {
  if (!key_problem_.empty()) {
    event.topic.key_trust = KeyTrust::unreliable;
    event.topic.key_problem = key_problem_;
  }
  const auto is_planned = [](const Cell& cell, const Column& column) {
    return cell.name == column.name && cell.truncated_to == column.truncated_to;
  };
  if (event.cells.empty()) return;
  if (!std::ranges::equal(event.cells, columns_, is_planned)) plan_columns(event);
  const bool can_withhold = !nulls_are_real(event);
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    const Column& column = columns_[i];
    Cell& cell = event.cells[i];
    if (column.is_added) cell.can_be_withheld = false;
    if (column.has_mask || cell.masking != Masking::none) {
      // A mask makes a large value look small.
      event.small_means_inline = false;
      if (can_withhold) find_masked_marker(column, event, i);
    }
    if (!column.null_is_marker) continue;
    cell.null_is_marker = cell.can_be_withheld = true;
    if (cell.presence != Presence::null || !can_withhold) continue;
    cell.presence = Presence::withheld;
    if (event.topic.codec == nullptr) cell.encoding = Encoding::json_any;
  }
}

TableRules& TableRulesCache::of(const Event& event) {
  key_.clear();
  for (const std::string_view part : {event.table.id, event.topic.source_table, event.topic.routed_from})
    put_text(key_, part);
  if (const auto found = rules_.find(key_); found != rules_.end()) return found->second;
  return rules_.try_emplace(key_, options_, event).first->second;
}

}  // namespace detoast
