#pragma once

#include "connectors/mysql/capture/captured_table.h"
#include "connectors/mysql/values/log_values.h"

namespace detoast::mysql {

/// The rows that follow a table map.
struct LogLayout {
  /// True if the map describes just the table that the definition does.
  static bool agrees(const TableMap& map, const TableDefinition& definition, Charsets& charsets, bool is_mariadb);
  /// It takes the names from the map or, if that has none, from a note that is whole. Throws UnreadableRows otherwise.
  LogLayout(const TableMap& map, const TableIdentity& identity, const TableNote& note, Charsets& charsets,
            bool is_mariadb);

  /// What the log would have to withhold for this event to need stored values.
  RowImage image_of(const RowsEvent& rows) const;

  TableDefinition definition;
  TableSchema schema;
  /// Those of the schema, and then any that only the log has.
  std::vector<LogColumn> columns;
};

/// Reads the rows of an event into cells.
class RowDecoder {
 public:
  /// Takes one change from `rows`. Its values go into `arena`.
  void read(ByteReader& rows, const RowsEvent& event, const LogLayout& layout, Arena& arena);
  /// Gives an event the cells and the keys of that change.
  void fill(const LogLayout& layout, Event& event, Arena& arena) const;

 private:
  struct Field {
    Presence presence = Presence::withheld;
    std::string_view bytes;
    bool is_patch = false;
  };

  void read_image(ByteReader& rows, std::string_view present, std::string_view patches, const LogLayout& layout,
                  Arena& arena, std::vector<Field>& fields);
  void fill_new_cell(const LogLayout& layout, std::size_t column, Event& event, Arena& arena) const;

  std::vector<Field> old_, new_;
  bool has_defaults_ = false;
  std::string scratch_;
};

}  // namespace detoast::mysql
