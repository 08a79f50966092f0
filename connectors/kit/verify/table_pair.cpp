#include "connectors/kit/verify/table_pair.h"

#include <algorithm>

#include "processor/base/string_map.h"
#include "processor/stage/state/row_record.h"

namespace detoast {
namespace {

using StateKind = RowState::Kind;

constexpr std::size_t page_rows = 2000;
constexpr std::size_t page_bytes = std::size_t{8} << 20U;
// Each is one statement, which keeps the source from vacuuming while it runs.
constexpr std::size_t range_rows = 20'000;

void add_to_digest(RowsDigest& digest, std::size_t width, const std::function<SqlValue(std::size_t)>& value_of) {
  std::string row;
  for (std::size_t i = 0; i < width; ++i) {
    const SqlValue value = value_of(i);
    put_u64(row, value ? ValueHash::of(*value).low : 0);
  }
  ++digest.rows;
  digest.sum += ValueHash::of(row).low;
}

}  // namespace

std::string TablePair::key_of(std::span<const SqlValue> row) const {
  std::string key;
  for (const std::size_t column : source_.schema().key) put_text(key, row[column].value_or(""));
  return key;
}

void TablePair::in_pages(const RowStates& keys, const std::function<void(const SourceTable::Keys&)>& take) {
  SourceTable::Keys page;
  for (const auto& [key, state] : keys) {
    page.insert(key);
    if (page.size() == page_rows) take(std::exchange(page, {}));
  }
  if (!page.empty()) take(page);
}

// A value that the sink would refuse differs from any that it has.
void TablePair::add(std::span<const SqlValue> row, std::string_view version) {
  PageRow& added = page_.emplace_back(PageRow{key_of(row), {StateKind::missing, std::string(version)}});
  columns_.resize(sink_.cells.size());
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    SqlValue& value = columns_[i].emplace_back(row[sink_.cells[i]]);
    try {
      if (value) value = sink_.table->stored_form(i, arena_.copy(*value), arena_);
    } catch (const Refusal&) {
      value.reset();
      added.state.columns.push_back(i);
    }
  }
}

void TablePair::add_absent(std::string_view key) {
  std::vector<SqlValue> row(source_.schema().columns.size());
  ByteReader reader(key, "a row's key");
  for (const std::size_t column : source_.schema().key) row[column] = reader.text();
  add(row, {});
  page_.back().state.kind = StateKind::equal;
}

bool TablePair::is_page_full() const { return page_.size() >= page_rows || arena_.used_bytes() >= page_bytes; }

void TablePair::clear_page() {
  page_.clear();
  columns_.clear();
  arena_.clear();
}

void TablePair::to_read_forms() {
  for (std::size_t i = 0; i < columns_.size(); ++i) sink_.table->to_read_forms(i, columns_[i], arena_);
}

void TablePair::compare_page(RowStates& found) {
  const std::vector<std::size_t>& key = sink_.table->layout.key;
  const auto joined_key = [&](const auto& value_of) {
    std::string text;
    for (const std::size_t column : key) put_text(text, value_of(column).value_or(""));
    return text;
  };
  const auto has_key = [&](std::size_t row) {
    return std::ranges::all_of(key, [&](std::size_t i) { return columns_[i][row].has_value(); });
  };
  std::vector<SqlValue> wanted;
  for (std::size_t row = 0; row < page_.size(); ++row) {
    for (std::size_t part = 0; part < key.size() && has_key(row); ++part) wanted.push_back(columns_[key[part]][row]);
  }
  to_read_forms();
  StringMap<std::size_t> rows;
  for (std::size_t row = 0; row < page_.size(); ++row) {
    if (has_key(row)) rows[joined_key([&](std::size_t i) { return columns_[i][row]; })] = row;
  }
  const auto see = [&](std::span<const SqlValue> values) {
    const auto row = rows.find(joined_key([&](std::size_t i) { return values[i]; }));
    if (row == rows.end()) return;
    RowState& state = page_[row->second].state;
    for (std::size_t i = 0; i < values.size() && !state.version.empty(); ++i) {
      if (values[i] != columns_[i][row->second] && std::ranges::count(state.columns, i) == 0)
        state.columns.push_back(i);
    }
    state.kind = state.version.empty()   ? StateKind::extra
                 : state.columns.empty() ? StateKind::equal
                                         : StateKind::different;
  };
  if (!wanted.empty()) sink_.table->read_rows(wanted, see);
  for (PageRow& row : page_) {
    if (row.state.kind != StateKind::equal) found[row.key] = std::move(row.state);
  }
  clear_page();
}

bool TablePair::find_extra(std::vector<std::string>& place, RowStates& found) {
  KeyPage page = sink_.table->read_keys(place, page_rows);
  if (page.keys.empty()) return false;
  for (const std::string& key : source_.find_absent(page.keys)) found[key] = {StateKind::extra};
  place = std::move(page.place);
  return true;
}

bool TablePair::find_different(std::vector<std::string>& place, RowStates& found, const OnRows& on_rows) {
  const auto flush = [&] {
    on_rows(page_.size());
    compare_page(found);
  };
  const bool has_more =
      source_.read_range(place, range_rows, [&](std::span<const SqlValue> row, std::string_view version) {
        add(row, version);
        if (is_page_full()) flush();
      });
  flush();
  return has_more;
}

RowStates TablePair::compare(const RowStates& keys) {
  RowStates found;
  in_pages(keys, [&](SourceTable::Keys absent) {
    source_.read_keys(SourceTable::Keys(absent), [&](std::span<const SqlValue> row, std::string_view version) {
      if (absent.erase(key_of(row)) > 0) add(row, version);
      if (is_page_full()) compare_page(found);
    });
    for (const std::string& key : absent) add_absent(key);
    compare_page(found);
  });
  return found;
}

std::map<std::string, std::string, std::less<>> TablePair::versions(const RowStates& keys) {
  std::map<std::string, std::string, std::less<>> found;
  in_pages(keys, [&](const SourceTable::Keys& page) {
    source_.read_keys(page,
                      [&](std::span<const SqlValue> row, std::string_view version) { found[key_of(row)] = version; });
  });
  return found;
}

RowsDigest TablePair::source_digest() {
  RowsDigest digest;
  const auto flush = [&] {
    to_read_forms();
    for (std::size_t row = 0; row < page_.size(); ++row) {
      add_to_digest(digest, columns_.size(), [&](std::size_t i) { return columns_[i][row]; });
      digest.sum += page_[row].state.columns.size();
    }
    clear_page();
  };
  source_.read_all([&](std::span<const SqlValue> row, std::string_view version) {
    add(row, version);
    if (is_page_full()) flush();
  });
  flush();
  return digest;
}

RowsDigest TablePair::sink_digest() {
  RowsDigest digest;
  sink_.table->read_rows({}, [&](std::span<const SqlValue> row) {
    add_to_digest(digest, row.size(), [&](std::size_t i) { return row[i]; });
  });
  return digest;
}

}  // namespace detoast
