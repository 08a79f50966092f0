#include "connectors/mysql/binlog/table_map.h"

#include <fmt/core.h>

#include <algorithm>

#include "connectors/mysql/binlog/wire.h"

namespace detoast::mysql {
namespace {

using Wire = WireType;
using Columns = std::vector<MappedColumn*>;

constexpr std::size_t max_columns = 4096;

void read_parameters(ByteReader& reader, MappedColumn& column) {
  switch (column.type) {
    case Wire::float32:
    case Wire::float64:
      reader.u8();
      return;
    case Wire::varchar:
    case Wire::compressed_varchar:
      column.size = static_cast<unsigned>(little(reader, 2));
      return;
    case Wire::bit:
      column.size = reader.u8();
      column.size += 8 * reader.u8();
      if (column.size == 0 || column.size > 64) reader.fail();
      return;
    case Wire::timestamp:
    case Wire::datetime:
    case Wire::time:
      column.scale = reader.u8();
      if (column.scale > 6) reader.fail();
      return;
    case Wire::decimal:
      column.size = reader.u8();
      column.scale = reader.u8();
      if (column.size == 0 || column.scale > column.size) reader.fail();
      return;
    case Wire::blob:
    case Wire::compressed_blob:
    case Wire::vector:
    case Wire::json:
    case Wire::geometry:
      column.size = reader.u8();
      if (column.size == 0 || column.size > 4) reader.fail();
      return;
    case Wire::fixed_string: {
      // The first byte is the true type, with the high bits of the length folded into it.
      const unsigned type = reader.u8();
      column.type = static_cast<Wire>(type | 0x30U);
      column.size = reader.u8() | ((type & 0x30U) ^ 0x30U) << 4U;
      if (column.type == Wire::fixed_string) return;
      if ((column.type != Wire::enumeration && column.type != Wire::set) || column.size > 8) reader.fail();
      return;
    }
    default:
      if (column.type >= Wire::tiny && column.type <= Wire::year && column.type != Wire{6}) return;
      throw Error(ErrorKind::failed, fmt::format("a column has the unknown type {}", static_cast<int>(column.type)),
                  "Rebuild the table with ALTER TABLE ... FORCE, or upgrade detoast");
  }
}

Columns of_types(TableMap& map, std::initializer_list<Wire> types) {
  Columns found;
  for (MappedColumn& column : map.columns) {
    if (std::ranges::count(types, column.type) > 0) found.push_back(&column);
  }
  return found;
}

void read_collations(ByteReader& field, bool has_default, const Columns& columns) {
  const auto usual = static_cast<unsigned>(has_default ? packed(field) : 0);
  for (MappedColumn* column : columns) column->collation = has_default ? usual : static_cast<unsigned>(packed(field));
  while (has_default && !field.empty()) {
    const std::uint64_t index = packed(field);
    if (index >= columns.size()) field.fail();
    columns[index]->collation = static_cast<unsigned>(packed(field));
  }
}

void read_labels(ByteReader& field, const Columns& columns) {
  for (MappedColumn* column : columns) {
    for (std::uint64_t left = packed(field); left > 0; --left) column->labels.emplace_back(field.take(packed(field)));
  }
}

// Most fields have an entry for each column of some types.
void read_field(unsigned kind, ByteReader field, bool is_mariadb, TableMap& map) {
  enum Kind : std::uint8_t {
    signs = 1,
    usual_collation,
    collations,
    names,
    set_labels,
    enum_labels,
    shapes,
    key,
    key_with_prefixes,
    usual_label_collation,
    label_collations
  };
  using enum WireType;
  if (kind == signs) {
    const Columns numbers = of_types(map, {tiny, small, int24, int32, int64, year, float32, float64, decimal});
    const std::string_view bits = field.take((numbers.size() + 7) / 8);
    for (std::size_t i = 0; i < numbers.size(); ++i) numbers[i]->is_unsigned = has_bit(bits, i ^ 7U);
  } else if (kind == usual_collation || kind == collations) {
    read_collations(field, kind == usual_collation,
                    of_types(map, {fixed_string, varchar, blob, compressed_blob, compressed_varchar,
                                   is_mariadb ? geometry : vector}));
  } else if (kind == usual_label_collation || kind == label_collations) {
    read_collations(field, kind == usual_label_collation, of_types(map, {enumeration, set}));
  } else if (kind == names) {
    for (MappedColumn& column : map.columns) column.name = field.take(packed(field));
  } else if (kind == set_labels || kind == enum_labels) {
    read_labels(field, of_types(map, {kind == set_labels ? set : enumeration}));
  } else if (kind == shapes) {
    for (MappedColumn* column : of_types(map, {geometry})) column->is_point = packed(field) == 1;
  }
  while ((kind == key || kind == key_with_prefixes) && !field.empty()) {
    if (map.key.emplace_back(packed(field)) >= map.columns.size()) field.fail();
    if (kind == key_with_prefixes) packed(field);
  }
}

}  // namespace

TableMapHead TableMapHead::parse(const LogEvent& event) {
  ByteReader reader = event_reader(event.body);
  TableMapHead head{little(reader, 6)};
  if (event.type != EventType::table_map) return head;
  reader.take(2);
  for (std::string_view* name : {&head.database, &head.table}) {
    *name = reader.take(reader.u8());
    reader.take(1);
  }
  head.description = reader.rest();
  return head;
}

TableMap TableMap::parse(std::string_view description, bool is_mariadb) {
  ByteReader reader = event_reader(description);
  const std::string_view types = reader.take(packed(reader));
  if (types.empty() || types.size() > max_columns) reader.fail();
  ByteReader parameters = event_reader(reader.take(packed(reader)));
  const std::string_view nullable = reader.take((types.size() + 7) / 8);
  TableMap map;
  for (std::size_t i = 0; i < types.size(); ++i) {
    read_parameters(parameters, map.columns.emplace_back(MappedColumn{.type = static_cast<Wire>(types[i]),
                                                                      .is_nullable = has_bit(nullable, i)}));
  }
  while (!reader.empty()) {
    const unsigned kind = reader.u8();
    read_field(kind, event_reader(reader.take(packed(reader))), is_mariadb, map);
  }
  return map;
}

RowsEvent RowsEvent::parse(const LogEvent& event, std::string& scratch) {
  using enum EventType;
  const EventType type = event.type;
  RowsEvent rows{.op = type == write_rows || type == write_rows_v1 || type == compressed_write_rows      ? Op::create
                       : type == delete_rows || type == delete_rows_v1 || type == compressed_delete_rows ? Op::remove
                                                                                                         : Op::update,
                 .has_patches = type == partial_update_rows};
  rows.has_defaults = rows.op == Op::create;
  ByteReader reader = event_reader(event.body);
  reader.take(8);
  // The size of the extra data counts its own two bytes.
  if (type >= write_rows && type <= partial_update_rows) reader.take(little(reader, 2) - 2);
  rows.width = packed(reader);
  if (rows.width == 0 || rows.width > max_columns) reader.fail();
  if (rows.op != Op::create) rows.in_old = reader.take((rows.width + 7) / 8);
  if (rows.op != Op::remove) rows.in_new = reader.take((rows.width + 7) / 8);
  if (type >= compressed_write_rows) scratch = inflated(reader.rest());
  rows.rows = type >= compressed_write_rows ? scratch : reader.rest();
  return rows;
}

}  // namespace detoast::mysql
