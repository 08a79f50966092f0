#include "connectors/mysql/values/column_definition.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "processor/stage/state/row_record.h"

namespace detoast::mysql {
namespace {

using Kind = ColumnType::Kind;

struct KnownType {
  std::string_view name;
  WireType wire;
  Kind kind;
  /// Of a number, or of a long value's length.
  unsigned bytes = 0;
};

// The first of each layout is the one that a table map stands for. A binary type follows its text type.
constexpr std::array<KnownType, 35> known_types{{
    {"tinyint", WireType::tiny, Kind::integer, 1},
    {"smallint", WireType::small, Kind::integer, 2},
    {"mediumint", WireType::int24, Kind::integer, 3},
    {"int", WireType::int32, Kind::integer, 4},
    {"bigint", WireType::int64, Kind::integer, 8},
    {"year", WireType::year, Kind::integer, 1},
    {"float", WireType::float32, Kind::floating, 4},
    {"double", WireType::float64, Kind::floating, 8},
    {"decimal", WireType::decimal, Kind::numeric},
    {"bit", WireType::bit, Kind::bits},
    {"date", WireType::date, Kind::date},
    {"time", WireType::time, Kind::time},
    {"datetime", WireType::datetime, Kind::timestamp},
    {"timestamp", WireType::timestamp, Kind::timestamptz},
    {"char", WireType::fixed_string, Kind::text},
    {"binary", WireType::fixed_string, Kind::bytea},
    {"varchar", WireType::varchar, Kind::text},
    {"varbinary", WireType::varchar, Kind::bytea},
    {"tinytext", WireType::blob, Kind::text, 1},
    {"tinyblob", WireType::blob, Kind::bytea, 1},
    {"text", WireType::blob, Kind::text, 2},
    {"blob", WireType::blob, Kind::bytea, 2},
    {"mediumtext", WireType::blob, Kind::text, 3},
    {"mediumblob", WireType::blob, Kind::bytea, 3},
    {"longtext", WireType::blob, Kind::text, 4},
    {"longblob", WireType::blob, Kind::bytea, 4},
    {"enum", WireType::enumeration, Kind::text},
    {"set", WireType::set, Kind::text},
    {"json", WireType::json, Kind::text},
    {"geometry", WireType::geometry, Kind::other},
    {"point", WireType::geometry, Kind::other},
    {"vector", WireType::vector, Kind::vector},
    {"uuid", WireType::fixed_string, Kind::uuid},
    {"inet6", WireType::fixed_string, Kind::text},
    {"inet4", WireType::fixed_string, Kind::text},
}};

const KnownType& known_type(const ColumnDefinition& column) {
  const auto* const found = std::ranges::find(known_types, column.type, &KnownType::name);
  if (found != known_types.end()) return *found;
  throw Error(ErrorKind::usage,
              fmt::format("the column {} has the type {}, which detoast does not know", column.name, column.type),
              "Leave its table out with --exclude-table");
}

/// Without the older and the compressed forms.
WireType plain_wire(WireType type) {
  using enum WireType;
  if (type == compressed_blob || type == compressed_varchar) return type == compressed_blob ? blob : varchar;
  return type == old_time ? time : type == old_datetime ? datetime : type == old_timestamp ? timestamp : type;
}

/// Debezium's list, in which a backslash keeps a comma within a label.
std::string label_list(const std::vector<std::string>& labels) {
  std::string list;
  for (const std::string& label : labels) {
    if (&label != labels.data()) list += ',';
    for (const char c : label) list.append(c == ',' ? "\\" : "") += c;
  }
  return list;
}

}  // namespace

ColumnDefinition ColumnDefinition::read(ByteReader& reader) {
  ColumnDefinition column{std::string(reader.text()), std::string(reader.text()), reader.u8() != 0, reader.varint32(),
                          reader.varint32(),          std::string(reader.text()), reader.texts()};
  for (bool* flag : {&column.is_nullable, &column.is_generated, &column.changes_unlogged}) *flag = reader.u8() != 0;
  column.default_kind = Default{reader.u8()};
  column.default_value = reader.text();
  return column;
}

void ColumnDefinition::append_to(std::string& out) const {
  put_text(out, name);
  put_text(out, type);
  out += static_cast<char>(is_unsigned);
  put_varint(out, size);
  put_varint(out, scale);
  put_text(out, charset);
  put_texts(out, labels);
  for (const bool flag : {is_nullable, is_generated, changes_unlogged}) out += static_cast<char>(flag);
  out += static_cast<char>(default_kind);
  put_text(out, default_value);
}

ColumnDefinition ColumnDefinition::of(const MappedColumn& column, Charsets& charsets) {
  const WireType wire = plain_wire(column.type);
  const KnownType* known = std::ranges::find_if(known_types, [&](const KnownType& one) {
    return one.wire == wire && (wire != WireType::blob || one.bytes == column.size);
  });
  ColumnDefinition made{.name = column.name, .scale = column.scale, .is_nullable = column.is_nullable};
  made.is_unsigned = known->kind == Kind::integer && wire != WireType::year && column.is_unsigned == true;
  if (wire == WireType::decimal || wire == WireType::bit) made.size = column.size;
  if (known->kind == Kind::text && wire != WireType::json) {
    Charset& charset = charsets.of_collation(column.collation);
    const bool has_labels = wire == WireType::enumeration || wire == WireType::set;
    if (charset.name == "binary" && !has_labels) ++known;
    if (known->kind == Kind::text) made.charset = charset.name;
    // A compressed one counts the byte of its header.
    const unsigned bytes = column.size - (column.type == WireType::compressed_varchar ? 1 : 0);
    if (wire == WireType::varchar || wire == WireType::fixed_string) made.size = bytes / charset.max_bytes;
    std::string scratch;
    for (const std::string& label : column.labels) made.labels.emplace_back(charset.to_utf8(label, scratch));
  }
  made.type = column.is_point ? "point" : known->name;
  return made;
}

// MariaDB does not say how long the fraction of a time in the older form is.
bool ColumnDefinition::fits(const MappedColumn& column, Charsets& charsets) const {
  const KnownType& known = known_type(*this);
  const WireType wire = plain_wire(column.type);
  if (wire != known.wire || scale != column.scale || (wire == WireType::blob && known.bytes != column.size))
    return false;
  if ((wire == WireType::decimal || wire == WireType::bit) && size != column.size) return false;
  if (known.kind == Kind::integer && wire != WireType::year && column.is_unsigned == !is_unsigned) return false;
  return column.collation == 0 ||
         charsets.of_collation(column.collation).name == (charset.empty() ? "binary" : charset);
}

ColumnType::Kind ColumnDefinition::kind() const {
  if (type == "bigint" && is_unsigned) return Kind::numeric;
  return type == "bit" && size == 1 ? Kind::boolean : known_type(*this).kind;
}

ColumnSchema ColumnDefinition::schema(bool is_stored) const {
  ColumnType its{.kind = kind(), .is_variable_length = is_stored, .name = type + (is_unsigned ? " unsigned" : "")};
  const unsigned bits = 8 * known_type(*this).bytes + (is_unsigned ? 1 : 0);
  if (its.kind == Kind::integer || its.kind == Kind::floating) its.bits = bits <= 16 ? 16 : bits <= 32 ? 32 : 64;
  if (its.kind == Kind::vector) its.bits = 32;
  if (its.kind == Kind::numeric || its.kind == Kind::bits || type.ends_with("char"))
    its.size = type == "bigint" ? 20 : static_cast<int>(size);
  const bool has_date = its.kind == Kind::date || its.kind == Kind::timestamp || its.kind == Kind::timestamptz;
  if (its.kind == Kind::numeric || its.kind == Kind::time || (has_date && its.kind != Kind::date))
    its.scale = static_cast<int>(scale);
  // What Debezium sends for a zero date depends on it.
  if (has_date) its.modifier = is_nullable ? -1 : 0;
  if (type == "enum" || type == "set") its.labels = label_list(labels);

  ColumnSchema column{.name = name, .type = its, .is_nullable = is_nullable, .is_generated = is_generated};
  column.has_drifted = changes_unlogged || default_kind == Default::unknown || default_kind == Default::unread;
  column.type_sql = its.name + (its.kind == Kind::numeric && type != "bigint" ? fmt::format("({},{})", size, scale)
                                : size + scale > 0                            ? fmt::format("({})", size + scale)
                                                                              : "");
  column.declared_type_id = column.type.id = static_cast<std::uint32_t>(ValueHash::of(column.type_sql).low) | 1U;
  if (default_kind == Default::current_time) column.default_sql = "CURRENT_TIMESTAMP";
  if (default_kind == Default::constant) column.default_value = default_value;
  return column;
}

}  // namespace detoast::mysql
