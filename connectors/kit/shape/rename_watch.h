#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "formats/debezium/encode/event_options.h"
#include "processor/model/source.h"

namespace detoast {

/// Rules name columns, so a rename would bring a hidden column to light. This remembers the columns of each table that
/// has a hidden one, also from run to run.
class RenameWatch {
 public:
  /// The rules must outlive this.
  explicit RenameWatch(const ColumnShaping& rules) : rules_(rules) {}

  void rewind(const Resume& resume);
  /// Throws ErrorKind::usage if a hidden column has gone, and one that is not hidden has come.
  void see(const TableSchema& table);
  /// Adds the notes that have changed since the last call.
  void add_notes(std::vector<Note>& notes);

 private:
  const ColumnShaping& rules_;
  /// The names of a table's columns, as texts, by the name of its note.
  Notes columns_;
  std::set<std::string> changed_;
};

}  // namespace detoast
