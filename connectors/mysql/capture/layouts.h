#pragma once

#include "connectors/mysql/capture/alterations.h"
#include "connectors/mysql/capture/log_layout.h"

namespace detoast::mysql {

/// Finds the layout of each event of rows.
class Layouts {
 public:
  /// All must outlive this.
  Layouts(DefinitionWatch& watch, Alterations& alterations, Charsets& charsets, bool is_mariadb)
      : watch_(watch), alterations_(alterations), charsets_(charsets), is_mariadb_(is_mariadb) {}

  /// `description` is that of the table map before the rows. It may add notes. Throws UnreadableRows.
  const LogLayout& of_rows(CapturedTable& table, std::string_view description, const RowsEvent& rows, Batch& batch);
  /// For a truncate, which has no table map. It may lack columns unless the table's note is whole.
  const TableSchema& of_truncate(const CapturedTable& table, bool is_for_copy);
  /// No event points at earlier ones any more.
  void release() {
    retired_.clear();
    truncated_.clear();
  }

 private:
  void make(CapturedTable& table, std::string_view description, Batch& batch);

  DefinitionWatch& watch_;
  Alterations& alterations_;
  Charsets& charsets_;
  bool is_mariadb_;
  std::vector<std::shared_ptr<const LogLayout>> retired_;
  std::deque<TableSchema> truncated_;
  /// When each table's defaults were last asked for.
  std::map<const CapturedTable*, std::chrono::steady_clock::time_point> asked_at_;
};

}  // namespace detoast::mysql
