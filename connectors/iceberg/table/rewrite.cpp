#include "connectors/iceberg/table/rewrite.h"

#include <fmt/core.h>

#include "detoast/error.h"
#include "processor/base/signals.h"

namespace detoast::iceberg {

Rewrite::Rewrite(const Table& table, std::vector<ContentFile> files, DeletedRows deleted, const Fields& fields,
                 const Convert& convert, const FileLimits& limits)
    : old_files_(std::move(files)), deleted_(std::move(deleted)) {
  if (plain_fields(table.metadata).size() < table.metadata.fields.size())
    throw Error(ErrorKind::usage,
                fmt::format("{} has a column of a type that detoast cannot rewrite, such as a struct", table.label()),
                "Use another engine for it");
  std::ranges::sort(old_files_, {},
                    [](const ContentFile& file) { return std::tie(file.spec_id, file.partition, file.path); });
  FileWriter writer(table, fields, Content::data, limits);
  for (const ContentFile& file : old_files_) {
    stop_on_signals().check();
    visit_live_rows(table, file, deleted_, table.metadata.fields,
                    [&](Row row) { writer.add(file.spec_id, file.partition, convert ? convert(row) : row); });
  }
  new_files_ = writer.finish();
}

DeletedRows Rewrite::moved(const DeletedRows& later) const {
  DeletedRows result;
  auto target = new_files_.begin();
  std::int64_t ordinal = 0;
  for (const ContentFile& file : old_files_) {
    const std::vector<bool>* const gone = deleted_.of(file.path);
    const std::vector<bool>* const going = later.of(file.path);
    for (std::size_t i = 0; std::cmp_less(i, file.rows); ++i) {
      if (gone != nullptr && (*gone)[i]) continue;
      if (ordinal == target->rows) {
        ++target;
        ordinal = 0;
      }
      if (going != nullptr && (*going)[i]) result.add(*target, ordinal);
      ++ordinal;
    }
  }
  return result;
}

}  // namespace detoast::iceberg
