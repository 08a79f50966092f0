// The events of rows, and the table maps that come before them.
//
//   table map   id(6) flags(2) database table count types metadata nullable [field size value]...
//   rows        id(6) flags(2) [extra] count present [present-after] row...
#pragma once

#include <vector>

#include "connectors/mysql/binlog/events.h"
#include "processor/model/event.h"

namespace detoast::mysql {

/// How a value is laid out in a row.
enum class WireType : std::uint8_t {
  tiny = 1,
  small = 2,
  int32 = 3,
  float32 = 4,
  float64 = 5,
  old_timestamp = 7,
  int64 = 8,
  int24 = 9,
  date = 10,
  old_time = 11,
  old_datetime = 12,
  year = 13,
  varchar = 15,
  bit = 16,
  timestamp = 17,
  datetime = 18,
  time = 19,
  compressed_blob = 140,
  compressed_varchar = 141,
  vector = 242,
  json = 245,
  decimal = 246,
  enumeration = 247,
  set = 248,
  blob = 252,
  fixed_string = 254,
  geometry = 255,
};

struct MappedColumn {
  WireType type{};
  /// A string's most bytes, a decimal's digits or a bit field's bits. For a long value, an enum or a set, it is the
  /// bytes of the length or the number.
  unsigned size = 0;
  /// The digits after the point.
  unsigned scale = 0;
  bool is_nullable = false;

  // The others are there only as far as binlog_row_metadata has them.
  std::optional<bool> is_unsigned;
  /// Zero if it is not known.
  unsigned collation = 0;
  bool is_point = false;
  std::string name;
  /// In the column's character set.
  std::vector<std::string> labels;
};

/// The start of a table map or, without the names, of its rows.
struct TableMapHead {
  static TableMapHead parse(const LogEvent& event);

  std::uint64_t id = 0;
  std::string_view database, table;
  /// All that a map says of the columns.
  std::string_view description;
};

struct TableMap {
  static TableMap parse(std::string_view description, bool is_mariadb);

  bool has_names() const { return !columns.empty() && !columns[0].name.empty(); }

  std::vector<MappedColumn> columns;
  /// The indexes of the columns of the primary key, if it has names.
  std::vector<std::size_t> key;
};

struct RowsEvent {
  /// Compressed rows are unpacked into `scratch`.
  static RowsEvent parse(const LogEvent& event, std::string& scratch);

  Op op = Op::create;
  /// Its new rows can have patches in place of JSON values.
  bool has_patches = false;
  /// A column that its new rows lack has its default.
  bool has_defaults = false;
  std::size_t width = 0;
  /// A bit for each column that the old rows and the new rows have; empty if there are no such rows.
  std::string_view in_old, in_new;
  std::string_view rows;
};

}  // namespace detoast::mysql
