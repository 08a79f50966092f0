#pragma once

#include "connectors/iceberg/table/position_deletes.h"

namespace detoast::iceberg {

/// The live rows of some data files, in new files. It keeps their order, and so knows where each has gone.
class Rewrite {
 public:
  /// Turns a row of the table's fields into one of the new files'.
  using Convert = std::function<Row(Row row)>;

  /// Throws ErrorKind::usage if the table has a column of a type that would be lost. `convert` may be null.
  Rewrite(const Table& table, std::vector<ContentFile> files, DeletedRows deleted, const Fields& fields,
          const Convert& convert, const FileLimits& limits);

  const std::vector<ContentFile>& old_files() const { return old_files_; }
  const std::vector<ContentFile>& new_files() const { return new_files_; }
  /// For rows of the old files that have been deleted since: the same rows in the new files.
  DeletedRows moved(const DeletedRows& later) const;

 private:
  std::vector<ContentFile> old_files_, new_files_;
  DeletedRows deleted_;
};

}  // namespace detoast::iceberg
