#include "formats/debezium/encode/table_shape.h"

#include <fmt/core.h>

#include <algorithm>

#include "processor/base/log.h"

namespace detoast {
namespace {

const ColumnMask* find_mask(const std::string& table, const ColumnSchema& column, const EventOptions& options) {
  for (const ColumnShaping::Mask& rule : options.columns.masks) {
    if (!rule.columns.matches(table, column.name)) continue;
    if (options.mapping->can_mask(column.type, rule.mask)) return &rule.mask;
    const std::string cause = fmt::format("{} has no effect on {} of {}, which has the type {}", rule.columns.origin,
                                          column.name, table, column.type.name);
    if (rule.is_strict) throw Error(ErrorKind::usage, cause, "Hide that column with --exclude-column");
    log::warn_once(cause + "; its values go out in the clear");
    break;
  }
  return nullptr;
}

std::vector<std::size_t> choose_message_key(const TableSchema& table, const EventOptions& options) {
  std::vector<std::size_t> key;
  for (const ColumnMatcher& choice : options.columns.message_key) {
    for (std::size_t i = 0; i < table.columns.size(); ++i) {
      if (choice.matches(table.identity->label, table.columns[i].name) && std::ranges::count(key, i) == 0)
        key.push_back(i);
    }
  }
  if (!key.empty() || !options.follows_connector) return key.empty() ? table.key : key;
  for (const std::string& name : table.primary_key) {
    const auto column = std::ranges::find(table.columns, name, &ColumnSchema::name);
    if (column == table.columns.end()) return table.key;
    key.push_back(static_cast<std::size_t>(column - table.columns.begin()));
  }
  return key;
}

bool has_same_value(const Cell& before, const Cell& after) {
  if (after.is_patch) return false;
  return after.presence == Presence::withheld || (before.presence == after.presence && before.bytes == after.bytes);
}

}  // namespace

char letter_of(Op op) { return "cudrt"[static_cast<std::size_t>(op)]; }

TableShape::TableShape(const TableSchema& table, const EventOptions& given)
    : options(&given), message_key(choose_message_key(table, given)), is_row_key(message_key == table.key) {
  const std::string& label = table.identity->label;
  for (const ColumnSchema& schema : table.columns) {
    const std::size_t index = columns.size();
    Column& column = columns.emplace_back();
    column.is_left_out = given.mapping->is_left_out(schema.type, given.modes.unknown) ||
                         std::ranges::any_of(given.columns.excluded,
                                             [&](const auto& choice) { return choice.matches(label, schema.name); });
    column.is_key = std::ranges::count(table.key, index) + std::ranges::count(message_key, index) > 0;
    if (!column.is_left_out) column.mask = find_mask(label, schema, given);
    hides_key |= column.is_key && (column.is_left_out || column.mask != nullptr);
  }
}

void TableShape::mask(std::size_t index, const ColumnType& type, Cell& cell, Arena& arena) const {
  const ColumnMask& mask = *columns[index].mask;
  if (mask.kind == ColumnMask::Kind::constant) {
    cell.presence = Presence::present;
    cell.fill = Fill::none;
    cell.can_be_withheld = false;
  }
  if (cell.has_value()) cell.bytes = options->mapping->masked(type, cell.bytes, mask, options->modes, arena);
}

// As Debezium does, it takes a column that the log does not have for one that has changed.
bool TableShape::changes_key(const Event& event) const {
  if (is_row_key || event.op != Op::update || event.old_cells.empty()) return is_row_key && event.old_key;
  if (!event.old_key && !event.capture.old_row_is_whole && !event.schema->key.empty()) return false;
  return !std::ranges::all_of(message_key,
                              [&](std::size_t i) { return has_same_value(event.old_cells[i], event.cells[i]); });
}

bool TableShape::is_skipped_as_unchanged(const Event& event) const {
  if (!options->skips_unchanged_rows || event.op != Op::update || !event.capture.old_row_is_whole) return false;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    if (!columns[i].is_left_out && !has_same_value(event.old_cells[i], event.cells[i])) return false;
  }
  return true;
}

std::size_t TableShape::count_records(const Event& event) const {
  if (changes_key(event)) return (skips('d') ? 0 : 1) + (skips('c') ? 0 : 1);
  return skips(letter_of(event.op)) || is_skipped_as_unchanged(event) ? 0 : 1;
}

}  // namespace detoast
