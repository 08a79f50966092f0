#include "sql/masked_columns.h"

#include <algorithm>
#include <map>

namespace detoast::sql {
namespace {

constexpr std::size_t min_hashed_marker_digits = 12;

/// Nothing if the mask leaves the marker whole, leaves nothing of it, or too little to tell it from a value.
std::optional<std::string> masked_marker(const ColumnMask& mask, const Markers& markers, std::size_t column_length) {
  if (mask.is_hash()) {
    const std::string hash = mask.hashed(markers.text())->substr(0, column_length > 0 ? column_length : SIZE_MAX);
    return hash.size() >= min_hashed_marker_digits ? std::optional(hash) : std::nullopt;
  }
  const std::optional<std::string_view> cut = first_java_chars(markers.text(), mask.length);
  const bool is_telling = mask.kind == ColumnMask::Kind::truncate && cut && cut->size() >= min_cut_marker_bytes;
  return is_telling && *cut != markers.text() ? std::optional<std::string>(cut) : std::nullopt;
}

void also_match(Column& column, const Column& other) {
  if (!other.can_hold_marker()) return;
  if (!column.can_hold_marker()) {
    column.test_parts = other.test_parts;
    column.guard_limit = other.guard_limit;
    return;
  }
  column.test_parts.front().insert(0, "(");
  column.test_parts.back() += " OR " + other.test_parts.front();
  column.test_parts.insert(column.test_parts.end(), other.test_parts.begin() + 1, other.test_parts.end());
  column.test_parts.back() += ")";
}

}  // namespace

void add_masked_markers(Dialect& sink, Table& table, const Origin* origin, const DebeziumConfig& connector,
                        const Markers& markers) {
  std::map<std::string, Table> described;
  for (Column& column : table.columns) {
    if (column.form != ValueForm::text) continue;
    const Column* const from = origin != nullptr ? find_column(origin->table, column.name) : nullptr;
    const Column& named = from != nullptr ? *from : column;
    const auto applies = [&](const DebeziumConfig::MaskRule& rule) {
      return origin == nullptr || std::ranges::any_of(origin->names.all(), [&](const std::string& name) {
               return rule.columns.matches(name + '.' + named.name);
             });
    };
    const auto match = [&](const ColumnMask& mask) {
      const std::optional<std::string> marker = masked_marker(mask, markers, named.max_length);
      if (!marker) return;
      if (!described.contains(*marker)) described[*marker] = sink.describe(table, Markers(*marker));
      if (const Column* const other = find_column(described[*marker], column.name)) also_match(column, *other);
    };
    for (const DebeziumConfig::MaskRule& rule : connector.masks) {
      if (applies(rule)) match(rule.mask);
    }
    // No value is a hash of the marker by chance. The column was hashed once, so such a cell is not repaired in clear.
    for (const DebeziumConfig::MaskRule& rule : connector.masks) {
      if (applies(rule) || !rule.mask.is_hash()) continue;
      if (!column.repairable_parts) column.repairable_parts = column.test_parts;
      match(rule.mask);
    }
  }
}

}  // namespace detoast::sql
