#include "connectors/postgres/sink/write_groups.h"

#include <algorithm>
#include <cstring>

namespace detoast::postgres {
namespace {

// Above this, quoting a row for an array costs more than a statement does.
constexpr std::size_t max_row_bytes = 1024;
constexpr std::size_t max_rows = 512;

void append_element(std::string& array, const char* value) {
  array += array.empty() ? '{' : ',';
  if (value == nullptr) return void(array += "NULL");
  array += '"';
  for (;; array.append(1, '\\').append(1, *value++)) {
    const std::size_t plain = std::strcspn(value, "\"\\");
    array.append(value, plain);
    if (*(value += plain) == '\0') break;
  }
  array += '"';
}

}  // namespace

void WriteGroups::send(RowStatement& statement, std::span<const char* const> values, std::size_t serial) {
  if (!statement.for_many) {
    flush();
    return pipeline_.send(statement, values, serial);
  }
  std::size_t row = std::hash<std::uint32_t>{}(statement.table_oid);
  for (const std::size_t part : statement.key_parameters) row = row * 31 + std::hash<std::string_view>{}(values[part]);
  if (rows_.size() >= max_rows || rows_.contains(row)) flush();
  std::size_t bytes = 0;
  for (const char* value : values) bytes += value != nullptr ? strnlen(value, max_row_bytes) : 0;
  // A large write goes by itself, ahead of the gathered ones.
  if (bytes >= max_row_bytes) return pipeline_.send(statement, values, serial);

  if (rows_.empty()) first_serial_ = serial;
  rows_.insert(row);
  auto group = std::ranges::find(groups_, &statement, &Group::statement);
  if (group == groups_.end()) group = groups_.insert(group, {&statement, std::vector<std::string>(values.size())});
  for (std::size_t i = 0; i < values.size(); ++i) append_element(group->arrays[i], values[i]);
  ++group->rows;
}

void WriteGroups::flush() {
  if (groups_.empty()) return;
  std::vector<const char*> values;
  for (Group& group : groups_) {
    values.clear();
    for (std::string& array : group.arrays) values.push_back(array.append("}").c_str());
    pipeline_.send(*group.statement->for_many, values, first_serial_, group.rows);
  }
  groups_.clear();
  rows_.clear();
}

}  // namespace detoast::postgres
