#include "connectors/kit/tables/copy_record.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>

namespace detoast {
namespace {

constexpr std::uint8_t record_version = 1;

std::string type_signature(const ColumnType& type) {
  return fmt::format("{}.{} {} {} {}{}", type.schema, type.name, type.modifier, type.size.value_or(-1),
                     type.scale.value_or(-1), type.element ? ' ' + type_signature(*type.element) : "");
}

int highest_number(const Shape& shape) {
  return shape.empty() ? 0 : std::ranges::max(shape, {}, &KnownColumn::number).number;
}

// The catalog is ahead of the events, so its numbers for their names may be those of other columns. But events have
// their columns in the order of the numbers, and a column that the table has today has never left them.
bool number_by_order(const Shape& before, const TableToday& today, Shape& shape) {
  std::size_t next = 0;
  for (const KnownColumn& old : before) {
    const bool has_its_name = next < shape.size() && shape[next].name == old.name;
    if (!has_its_name && !today.columns.contains(old.number)) continue;
    if (!has_its_name && (next == shape.size() || find_named(shape, old.name) != nullptr)) return false;
    if (old.number != 0) shape[next].number = old.number;
    ++next;
  }
  for (; next < shape.size(); ++next) {
    if (find_numbered(before, shape[next].number) != nullptr) shape[next].number = 0;
  }
  return true;
}

// Where the source has no numbers, new columns get the next free ones.
void number_by_name(const Shape& before, const TableToday& today, Shape& shape) {
  int highest = highest_number(before);
  for (KnownColumn& column : shape) {
    if (const KnownColumn* old = find_named(before, column.name)) {
      column.number = old->number;
    } else {
      column.number = today.columns.empty() ? ++highest : 0;
    }
  }
}

}  // namespace

const KnownColumn* find_named(const Shape& shape, std::string_view name) {
  const auto found = std::ranges::find(shape, name, &KnownColumn::name);
  return found == shape.end() ? nullptr : &*found;
}

const KnownColumn* find_numbered(const Shape& shape, int number) {
  const auto found = std::ranges::find(shape, number, &KnownColumn::number);
  return number == 0 || found == shape.end() ? nullptr : &*found;
}

bool has_names_of(const Shape& shape, const TableSchema& schema) {
  return std::ranges::equal(shape, schema.columns, {}, &KnownColumn::name, &ColumnSchema::name);
}

bool has_names_and_types_of(const Shape& shape, const TableSchema& schema) {
  return std::ranges::equal(shape, schema.columns, [](const KnownColumn& known, const ColumnSchema& column) {
    return known.name == column.name && known.type == type_signature(column.type);
  });
}

Shape shape_after(const Shape& before, const TableSchema& schema) {
  Shape shape;
  for (const ColumnSchema& column : schema.columns)
    shape.push_back({column.name, column.number, type_signature(column.type), column.is_nullable, column.is_masked});
  if (schema.today.is_as_streamed) return shape;
  if (schema.today.columns.empty() || !number_by_order(before, schema.today, shape))
    number_by_name(before, schema.today, shape);
  return shape;
}

const Shape& CopyRecord::followed_shape() const {
  static const Shape none;
  const std::size_t from_end = is_followed ? 1 : 2;
  return shapes.size() < from_end ? none : shapes[shapes.size() - from_end];
}

std::string CopyRecord::serialize() const {
  std::string out{static_cast<char>(record_version), static_cast<char>(is_followed),
                  static_cast<char>(has_missed_changes)};
  put_texts(out, std::vector{source.schema, source.name, target.schema, target.name});
  put_varint(out, table_number);
  put_varint(out, moment);
  put_signed_varint(out, unsent.highest_number);
  put_texts(out, unsent.former_names);
  put_varint(out, shapes.size());
  for (const Shape& shape : shapes) {
    put_varint(out, shape.size());
    for (const KnownColumn& column : shape) {
      put_text(out, column.name);
      put_signed_varint(out, column.number);
      put_text(out, column.type);
      out += {static_cast<char>(column.is_nullable), static_cast<char>(column.is_masked)};
    }
  }
  return out;
}

CopyRecord CopyRecord::parse(std::string_view bytes) {
  ByteReader reader(bytes, "the sink's note of a table");
  reader.expect_version(record_version);
  CopyRecord record{.is_followed = reader.u8() != 0, .has_missed_changes = reader.u8() != 0};
  const std::vector<std::string> names = reader.texts();
  if (names.size() != 4) reader.fail();
  record.source = {names[0], names[1]};
  record.target = {names[2], names[3]};
  record.table_number = reader.varint32();
  record.moment = reader.varint();
  record.unsent = {static_cast<int>(reader.signed_varint()), reader.texts()};
  record.shapes.resize(reader.count());
  for (Shape& shape : record.shapes) {
    shape.resize(reader.count());
    for (KnownColumn& column : shape) {
      column = {std::string(reader.text()), static_cast<int>(reader.signed_varint()), std::string(reader.text()),
                reader.u8() != 0, reader.u8() != 0};
    }
  }
  return record;
}

}  // namespace detoast
