#pragma once

#include <map>
#include <set>

#include "connectors/kit/load_board.h"
#include "processor/model/batch.h"

namespace detoast::iceberg {

/// Follows the snapshot or backfill of each table, and posts how far they are.
class Loads {
 public:
  /// Out of the pipeline's stored notes.
  void restore(const Notes& notes);
  /// Takes the news in notes that are committed. Returns true if the last load that was under way has ended with them.
  bool see(const Notes& notes);
  void add_rows(const std::string& source_label, std::uint64_t rows);
  void add_files(const std::string& source_label, std::uint64_t files, std::uint64_t size_bytes);
  /// Adds what has changed to the notes of a commit.
  void save(Notes& notes) const;
  /// `is_saved` says that the tables have that commit.
  void post(bool is_saved);

 private:
  /// By the source's label.
  std::map<std::string, TableLoad> loads_;
  std::set<std::string> unsaved_;
  bool has_news_ = false;
};

}  // namespace detoast::iceberg
