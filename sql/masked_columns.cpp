#include "sql/masked_columns.h"

#include <algorithm>
#include <map>

namespace detoast::sql {
namespace {

/// Nothing if the mask leaves the marker whole, leaves nothing of it, or too little to tell it from a value.
std::optional<std::string> masked_marker(const ColumnMask& mask, const Markers& markers, std::size_t column_length) {
  if (mask.is_hash()) return mask.hashed(markers.text())->substr(0, column_length > 0 ? column_length : SIZE_MAX);
  const std::optional<std::string_view> cut = first_java_chars(markers.text(), mask.length);
  const bool is_telling = mask.kind == ColumnMask::Kind::truncate && cut && cut->size() >= min_cut_marker_bytes;
  return is_telling && *cut != markers.text() ? std::optional<std::string>(cut) : std::nullopt;
}

void also_match(Column& column, const Column& other) {
  if (!other.can_hold_marker()) return;
  if (!column.can_hold_marker()) {
    column.test_parts = other.test_parts;
    column.weakness = other.weakness;
    return;
  }
  column.test_parts.front().insert(0, "(");
  column.test_parts.back() += " OR " + other.test_parts.front();
  column.test_parts.insert(column.test_parts.end(), other.test_parts.begin() + 1, other.test_parts.end());
  column.test_parts.back() += ")";
}

}  // namespace

void add_masked_markers(Dialect& sink, Table& table, const Table* source, const DebeziumConfig& connector,
                        const Markers& markers) {
  std::map<std::string, Table> described;
  for (Column& column : table.columns) {
    if (column.form != ValueForm::text) continue;
    const Column* const origin = source != nullptr ? find_column(*source, column.name) : nullptr;
    const Column& named = origin != nullptr ? *origin : column;
    const std::vector<std::string> tables =
        source != nullptr ? std::vector{source->label()} : std::vector{table.label(), "public." + table.name};
    for (const DebeziumConfig::MaskRule& rule : connector.masks) {
      const bool applies = std::ranges::any_of(
          tables, [&](const std::string& label) { return rule.columns.matches(label + '.' + named.name); });
      // No value is a whole hash of the marker by chance, whatever the sink calls its table.
      if (!applies && !rule.mask.is_hash()) continue;
      const std::optional<std::string> marker = masked_marker(rule.mask, markers, applies ? named.max_length : 0);
      if (!marker) continue;
      if (!described.contains(*marker)) described[*marker] = sink.describe(table, Markers(*marker));
      if (const Column* const other = find_column(described[*marker], column.name)) also_match(column, *other);
    }
  }
}

}  // namespace detoast::sql
