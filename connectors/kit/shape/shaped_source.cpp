#include "connectors/kit/shape/shaped_source.h"

#include <utility>

#include "formats/offload/object_store.h"
#include "processor/base/log.h"
#include "processor/stage/learning.h"

namespace detoast {
namespace {

constexpr std::string_view rules_note = "hidden columns";

// A value that was stored under one name's mask must not be filled in under another name.
void drop_renamed_values(Control& control) {
  for (const ColumnRename& rename : control.renames)
    control.invalidation.columns.insert(control.invalidation.columns.end(), {rename.from, rename.to});
  control.kind = Control::Kind::invalidate;
}

}  // namespace

struct ShapedSource::Shaped {
  TableShape shape;
  /// The indexes of the columns that stay.
  std::vector<std::size_t> kept;
  /// Absent if all do, and none is masked.
  std::optional<TableSchema> schema;
  std::vector<std::size_t> masked;
};

ShapedSource::ShapedSource(Source& source, Lookup* lookup, const EventOptions& options)
    : SourceDecorator(source), lookup_(lookup), options_(options), renames_(options.columns) {
  const bool drops_unknown = options.modes.unknown == UnknownTypes::left_out;
  has_rules_ = drops_unknown || !options.columns.description.empty();
  // A truncated bytea is cut to fit its mode.
  const std::string modes{static_cast<char>(drops_unknown), static_cast<char>(options.modes.binary)};
  if (has_rules_) fingerprint_ = sha256_hex(modes + options.columns.description);
}

Checkpoint ShapedSource::rewind(const Resume& resume) {
  const auto note = resume.notes.find(rules_note);
  must_forget_ = (note == resume.notes.end() ? "" : note->second) != fingerprint_;
  has_values_ = resume.checkpoint.has_value();
  renames_.rewind(resume);
  return SourceDecorator::rewind(resume);
}

bool ShapedSource::read(Batch& batch, std::chrono::milliseconds wait) {
  if (std::exchange(must_forget_, false)) {
    if (has_values_) {
      log::warn(
          "other columns are masked or left out than at the last start, so the stored values are forgotten. To store "
          "them again, run detoast backfill --silent");
    }
    *batch.add({rules_note, fingerprint_}, false).control = {.kind = Control::Kind::forget};
    batch.wants_commit = true;
    return true;
  }
  const bool goes_on = SourceDecorator::read(batch, wait);
  if (!has_rules_) return goes_on;
  for (Item& item : batch.items()) {
    if (item.event.schema != nullptr) shape(item.event, batch.arena());
    if (item.is(Control::Kind::rename) && !options_.columns.description.empty()) drop_renamed_values(*item.control);
  }
  return goes_on;
}

const ShapedSource::Shaped& ShapedSource::shaped(const TableSchema& table) const {
  return table.attached<Shaped>(this, [&] {
    Shaped made{TableShape(table, options_)};
    for (std::size_t i = 0; i < table.columns.size(); ++i) {
      const TableShape::Column& column = made.shape.columns[i];
      if (column.is_key || !column.is_left_out) made.kept.push_back(i);
      if (!column.is_key && column.mask != nullptr) made.masked.push_back(i);
    }
    if (made.kept.size() == table.columns.size() && made.masked.empty()) return made;
    TableSchema& schema = made.schema.emplace(table);
    schema.attachments.clear();
    schema.columns.clear();
    for (const std::size_t i : made.kept) {
      schema.columns.push_back(table.columns[i]);
      schema.columns.back().is_masked = std::ranges::count(made.masked, i) > 0;
    }
    schema.set_key(table.key_names());
    return made;
  });
}

std::vector<Note> ShapedSource::mark(Position checkpoint) {
  std::vector<Note> notes = SourceDecorator::mark(checkpoint);
  renames_.add_notes(notes);
  return notes;
}

void ShapedSource::shape(Event& event, Arena& arena) {
  const TableSchema& table = *event.schema;
  // A truncate shows no value, and its schema may lack columns.
  if (event.op != Op::truncate) {
    table.attached<bool>(&renames_, [&] {
      renames_.see(table);
      return true;
    });
  }
  const Shaped& its = shaped(table);
  if (!its.schema) return;
  // What is left may be small, though the row is not.
  event.small_means_inline = is_small(event);
  for (std::vector<Cell>* row : {&event.cells, &event.old_cells}) {
    if (row->empty()) continue;
    for (const std::size_t i : its.masked) its.shape.mask(i, table.columns[i].type, (*row)[i], arena);
    for (std::size_t i = 0; i < its.kept.size(); ++i) (*row)[i] = (*row)[its.kept[i]];
    row->resize(its.kept.size());
  }
  event.schema = &*its.schema;
}

void ShapedSource::fetch(std::span<LookupRequest> requests, Arena& arena, std::size_t budget_bytes) {
  lookup_->fetch(requests, arena, budget_bytes);
  for (std::size_t i = 0; has_rules_ && i < requests.size(); ++i) {
    Event& event = *requests[i].event;
    const TableShape& shape = shaped(*event.schema).shape;
    for (LookedUp::Value& value : event.looked_up.values) {
      const TableShape::Column& column = shape.columns[value.cell];
      if (column.is_key || column.mask == nullptr || value.is_null) continue;
      value.bytes = options_.mapping->masked(event.schema->columns[value.cell].type, value.bytes, *column.mask,
                                             options_.modes, arena);
    }
  }
}

}  // namespace detoast
