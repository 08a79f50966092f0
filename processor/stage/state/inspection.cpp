#include "processor/stage/state/inspection.h"

#include "processor/model/store_unavailable.h"

namespace detoast {

Inspection::Inspection(Store& store, const std::vector<std::string>& scopes)
    : state_(store), tables_(state_, {}), rows_(state_) {
  tables_.load(scopes);
}

bool Inspection::is_live(const Table& table) {
  table.prune(row_.record);
  return row_.exists && !row_.record.is_deleted() && !table.is_truncated(row_.record) && !row_.record.values.empty();
}

Inspection::Size Inspection::size_of(const Table& table) {
  Size size;
  state_.scan(table.rows_prefix, {}, [&](std::string_view, std::string_view bytes) {
    row_.bytes = bytes;
    row_.parse();
    if (!is_live(table)) return true;
    ++size.rows;
    for (const StoredValue& value : row_.record.values) size.bytes += value.size_bytes + value.bytes.size();
    return true;
  });
  return size;
}

std::optional<std::vector<Inspection::Value>> Inspection::values_of(const Table& table, std::string_view key) {
  row_.key.assign(table.rows_prefix).append(key);
  rows_.load(row_);
  if (!is_live(table)) return std::nullopt;
  std::vector<Value> values;
  for (const auto& [partition, list] : table.lists) {
    for (const ListedColumn& column : list.columns) {
      const StoredValue* value = row_.record.find(column.id);
      if (value == nullptr || !value->has_bytes()) continue;
      arena_.clear();
      values.push_back(
          {column.name, std::string(rows_.read(row_, *value, arena_)), value->encoding, value->exact_from});
    }
  }
  return values;
}

bool Inspection::is_sound(std::string_view key) {
  try {
    row_.key = key;
    rows_.load(row_);
    for (const StoredValue& value : row_.record.values) {
      arena_.clear();
      rows_.read(row_, value, arena_);
    }
  } catch (const StoreUnavailable&) {
    throw;
  } catch (const Error&) {
    return false;
  }
  return true;
}

void Inspection::verify_under(const std::string& prefix, const std::string& label, Verdict& verdict) {
  constexpr std::size_t max_keys = 100'000;
  state_.scan(prefix, {}, [&](std::string_view key, std::string_view) {
    ++verdict.rows;
    const bool is_whole = is_sound(key);
    verdict.long_values += row_.long_values.size();
    if (is_whole) return true;
    ++verdict.damaged[label];
    if (verdict.damaged_keys.size() < max_keys) verdict.damaged_keys.emplace_back(key);
    return true;
  });
}

Inspection::Verdict Inspection::verify() {
  Verdict verdict;
  for (const auto& [key, table] : tables()) verify_under(table.rows_prefix, table.label, verdict);
  verify_under(make_key(KeyKind::handoff, {}), "hand-offs", verdict);
  return verdict;
}

}  // namespace detoast
