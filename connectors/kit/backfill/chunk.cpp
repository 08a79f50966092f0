#include "connectors/kit/backfill/chunk.h"

#include <algorithm>

namespace detoast {
namespace {

/// Only a partition that is published by itself has another order than its root.
template <class Cells>
auto* find_cell(Cells& cells, std::size_t index, std::string_view name) {
  if (cells[index].name == name) return &cells[index];
  const auto found = std::ranges::find(cells, name, &Cell::name);
  return found == cells.end() ? nullptr : &*found;
}

}  // namespace

void Chunk::append(std::span<const RawValue> row) {
  values_.insert(values_.end(), row.begin(), row.end());
  is_gone_.push_back(false);
}

std::size_t Chunk::size_bytes() const { return arena_.used_bytes() + values_.size() * sizeof(RawValue); }

std::span<const RawValue> Chunk::row(std::size_t index) const {
  return std::span(values_).subspan(index * width(), width());
}

bool Chunk::fits(const Event& event) const {
  if (event.key_columns != schema().key_columns) return false;
  if (event.op == Op::remove) return true;
  if (event.cells.size() != width()) return false;
  for (std::size_t i = 0; i < width(); ++i) {
    const ColumnSchema& column = schema().columns[i];
    const Cell* cell = find_cell(event.cells, i, column.name);
    if (cell == nullptr || cell->type != column.declared_type_id) return false;
  }
  return true;
}

void Chunk::build_index() {
  index_.emplace();
  Arena scratch;
  for (std::size_t i = 0; i < rows(); ++i) {
    index_->emplace(schema().make_key(scratch, [&](std::size_t column) { return row(i)[column].text; }), i);
    scratch.clear();
  }
}

bool Chunk::cannot_apply(const Event& event) const {
  const auto is_patch = [](const Cell& cell) { return cell.is_patch && cell.is_open(); };
  if (event.key && std::ranges::any_of(event.cells, &Cell::is_lost)) return true;
  return event.key && is_in_doubt() &&
         (event.op == Op::create || event.old_key || std::ranges::any_of(event.cells, is_patch));
}

bool Chunk::drop_rows(const Event& event) {
  absent.erase(std::string(event.key.value()));
  if (!index_) build_index();
  bool had_any = false;
  for (const std::string_view key : {*event.key, event.old_key.value_or(*event.key)}) {
    if (const auto found = index_->find(key); found != index_->end()) is_gone_[found->second] = had_any = true;
  }
  return had_any;
}

void Chunk::fill(Cell& cell, RawValue& value, Arena& arena) {
  if (value.presence == Presence::null && !schema().source.may_withhold_null) return;
  if (cell.is_patch && value.presence == Presence::present)
    value.text = schema().values->patched(value.text, cell.marker, arena_);
  if (cell.is_patch || value.presence == Presence::null) cell.presence = value.presence;
  cell.bytes = arena.copy(value.text);
  cell.fill = Fill::exact;
}

bool Chunk::apply(Event& event, Arena& arena) {
  if (event.key) absent.erase(std::string(*event.key));
  if (!event.key || event.op == Op::create) return false;
  if (!index_) build_index();
  const auto found = index_->find(event.old_key.value_or(*event.key));
  if (found == index_->end() || is_gone_[found->second]) return false;
  const std::size_t index = found->second;
  if (event.op == Op::remove) {
    is_gone_[index] = true;
    return false;
  }
  if (event.old_key) {
    index_->erase(found);
    index_->insert_or_assign(std::string(*event.key), index);
  }
  for (std::size_t i = 0; i < width(); ++i) {
    Cell& cell = *find_cell(event.cells, i, schema().columns[i].name);
    RawValue& value = values_[index * width() + i];
    if (cell.presence != Presence::withheld) {
      value = {cell.presence, cell.bytes == value.text ? value.text : arena_.copy(cell.bytes)};
    } else if (cell.is_open() && !is_in_doubt()) {
      fill(cell, value, arena);
    }
  }
  // The value may have gone out of line since the table was last looked at.
  small_means_inline = false;
  return true;
}

bool Chunk::add_rows(const CaptureFacts& facts, Batch& batch) {
  if (kind == ChunkKind::look) schema().describe(batch.add().event);
  for (; !absent.empty(); absent.erase(absent.begin())) {
    if (batch.is_full()) return false;
    add_removal(schema(), *absent.begin(), facts, batch).commit_time_us = time_us;
  }
  for (; next_row_ < rows() && !batch.is_full(); ++next_row_) {
    if (is_gone_[next_row_]) continue;
    Event& event = add_read_row(schema(), row(next_row_), facts, batch);
    event.commit_time_us = time_us;
    if (is_silent) event.capture.purpose = Purpose::store;
    event.small_means_inline = small_means_inline;
  }
  return next_row_ == rows();
}

}  // namespace detoast
