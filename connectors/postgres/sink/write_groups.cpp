#include "connectors/postgres/sink/write_groups.h"

#include <algorithm>
#include <cstring>

namespace detoast::postgres {
namespace {

// Above this, copying a row into an array and out again costs more than a statement does.
constexpr std::size_t max_row_bytes = 1024;
constexpr std::size_t max_rows = 512;

void put_int32(std::string& out, std::uint32_t value) {
  for (const unsigned shift : {24U, 16U, 8U, 0U}) out += static_cast<char>(value >> shift);
}

/// A text[] in Postgres's binary form, which the server reads much faster than the quoted one, up to its elements.
std::string array_head(std::size_t elements) {
  constexpr std::uint32_t text_oid = 25;
  std::string head;
  // One dimension, perhaps with NULLs, that starts at one.
  for (const std::uint32_t field : {1U, 1U, text_oid, static_cast<std::uint32_t>(elements), 1U}) put_int32(head, field);
  return head;
}

void append_element(std::string& array, const char* value) {
  const std::string_view text = value != nullptr ? value : "";
  put_int32(array, value != nullptr ? static_cast<std::uint32_t>(text.size()) : UINT32_MAX);
  array += text;
}

}  // namespace

void WriteGroups::send(RowStatement& statement, std::span<const char* const> values, std::size_t serial) {
  written_.insert(Oid{statement.table_oid});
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
  if (group == groups_.end())
    group = groups_.insert(group, {&statement, std::vector<std::string>(values.size(), array_head(0))});
  for (std::size_t i = 0; i < values.size(); ++i) append_element(group->arrays[i], values[i]);
  ++group->rows;
}

void WriteGroups::flush() {
  if (groups_.empty()) return;
  for (Group& group : groups_) {
    const std::string head = array_head(group.rows);
    for (std::string& array : group.arrays) array.replace(0, head.size(), head);
    pipeline_.send_binary(*group.statement->for_many, group.arrays, first_serial_, group.rows);
  }
  groups_.clear();
  rows_.clear();
}

}  // namespace detoast::postgres
