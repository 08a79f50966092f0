#pragma once

#include "connectors/iceberg/table/file_writer.h"

namespace detoast::iceberg {

/// The rows of some data files that are deleted. It takes a bit for each row of those files.
class DeletedRows {
 public:
  /// Adds what the delete files say of these data files.
  void read(const Table& table, const std::vector<ContentFile>& deletes, const std::vector<ContentFile>& data);

  /// Returns false if it has the row already.
  bool add(const ContentFile& file, std::int64_t ordinal);
  /// Null if no row of the file is deleted.
  const std::vector<bool>* of(const std::string& path) const {
    return files_.contains(path) ? &files_.at(path).is_deleted : nullptr;
  }

  /// Writes a delete file for each partition.
  std::vector<ContentFile> write(const Table& table) const;

 private:
  struct OfFile {
    int spec_id;
    Partition partition;
    std::vector<bool> is_deleted;
  };

  std::map<std::string, OfFile> files_;
};

/// Gives these fields of each row of a data file that is not deleted.
void visit_live_rows(const Table& table, const ContentFile& file, const DeletedRows& deleted, const Fields& fields,
                     const std::function<void(Row row)>& visit);

/// The data files that these name.
std::set<std::string> paths_in(const Table& table, const std::vector<ContentFile>& deletes);

}  // namespace detoast::iceberg
