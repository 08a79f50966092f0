#pragma once

#include "connectors/mysql/binlog/table_map.h"
#include "connectors/mysql/values/charsets.h"
#include "processor/base/bytes.h"
#include "processor/model/table_schema.h"

namespace detoast::mysql {

/// A column, as the catalog or a table map describes it.
///
/// A cell's bytes are the same whether they come from the log or from a query. They are a text that SQL takes between
/// quotes: UTF-8, a time without zeros at the end of its fraction, a TIMESTAMP in UTC with "+00", a bit field's digits,
/// and JSON as MySQL prints it. A binary string is its bytes, and a geometry the hexadecimal EWKB that PostGIS reads.
struct ColumnDefinition {
  /// The numbers are stored.
  enum class Default : std::uint8_t {
    unknown = 0,  ///< Also an expression, or none.
    null = 1,
    constant = 2,
    current_time = 3,
    unread = 4,    ///< A constant that the catalog garbles, and that can be had only once the table has a row.
    implicit = 5,  ///< It has none, and gets its type's zero from an insert that is not strict.
  };

  static ColumnDefinition read(ByteReader& reader);
  void append_to(std::string& out) const;
  /// For a map that has names.
  static ColumnDefinition of(const MappedColumn& column, Charsets& charsets);

  bool operator==(const ColumnDefinition&) const = default;
  /// True if values that are laid out as the map says can be of this column.
  bool fits(const MappedColumn& column, Charsets& charsets) const;
  /// A TEXT or a BLOB of any size.
  bool is_blob() const { return type.ends_with("blob") || type.ends_with("text"); }
  bool has_default_value() const { return default_kind == Default::constant || default_kind == Default::implicit; }
  ColumnType::Kind kind() const;
  /// `is_stored` says that the state keeps its values.
  ColumnSchema schema(bool is_stored) const;

  std::string name;
  /// As information_schema.COLUMNS.DATA_TYPE, except that every shape but a point is "geometry".
  std::string type;
  bool is_unsigned = false;
  /// The characters, bytes, bits or digits that it is declared with, and the digits after the point.
  unsigned size = 0, scale = 0;
  /// Empty unless it holds texts.
  std::string charset;
  std::vector<std::string> labels;
  bool is_nullable = true;
  bool is_generated = false;
  /// The log can lack a change of its value: a foreign key makes those, or it is one of MariaDB's virtual columns.
  bool changes_unlogged = false;
  Default default_kind = Default::unknown;
  /// As a cell's bytes.
  std::string default_value;
};

}  // namespace detoast::mysql
