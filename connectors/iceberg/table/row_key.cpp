#include "connectors/iceberg/table/row_key.h"

#include "processor/stage/state/row_record.h"

namespace detoast::iceberg {

RowKey::RowKey(const TableMetadata& table, const std::vector<int>& ids, bool unique) : is_unique(unique) {
  for (const int id : ids) {
    if (const auto found = std::ranges::find(table.fields, id, &Field::id); found != table.fields.end())
      fields.push_back(*found);
  }
}

// A value of any length ends with two zeros, and has a one after each zero of its own.
void RowKey::append(std::string& out, Row values) const {
  const std::size_t start = out.size();
  for (std::size_t i = 0; i < fields.size(); ++i) {
    const std::string_view value = values[i].value_or("");
    if (!is_unique) {
      put_u64(out, values[i] ? ValueHash::of(value).low : 0);
      put_u64(out, values[i] ? ValueHash::of(value).high : 0);
    } else if (fields[i].type.stored_size() > 0 && !fields[i].type.is_list) {
      out += value;
    } else {
      for (const char byte : value) byte == '\0' ? out.append("\0\1", 2) : out += byte;
      out.append(2, '\0');
    }
  }
  if (is_unique) return;
  const ValueHash hash = ValueHash::of(std::string_view(out).substr(start));
  out.resize(start);
  put_u64(out, hash.high);
  put_u64(out, hash.low);
}

std::vector<std::string> RowKey::split(std::string_view key) const {
  ByteReader reader(key, "a key in the index of an Iceberg table");
  std::vector<std::string> values;
  for (const Field& field : fields) {
    const std::size_t size = field.type.is_list ? 0 : field.type.stored_size();
    std::string& value = values.emplace_back(size > 0 ? reader.take(size) : reader.c_string());
    while (size == 0 && reader.u8() != 0) (value += '\0') += reader.c_string();
  }
  return values;
}

std::string RowKey::signature() const {
  std::string bytes(1, static_cast<char>(is_unique));
  for (const Field& field : fields) put_varint(bytes, static_cast<std::uint64_t>(field.id));
  return bytes;
}

}  // namespace detoast::iceberg
