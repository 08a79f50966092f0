#include "connectors/iceberg/table/position_deletes.h"

#include <algorithm>

namespace detoast::iceberg {
namespace {

const Fields& delete_fields() {
  static const Fields fields{{2147483546, "file_path", {Primitive::string}, true},
                             {2147483545, "pos", {Primitive::int64}, true}};
  return fields;
}

/// `on_path` is called where the path changes, and `on_row` for each row.
template <class OnPath, class OnRow>
void visit_deletes(const Table& table, const std::vector<ContentFile>& deletes, const OnPath& on_path,
                   const OnRow& on_row) {
  std::string path;
  for (const ContentFile& file : deletes) {
    const std::unique_ptr<ParquetReader> reader = open_file(table, file, delete_fields());
    for (std::int64_t i = 0; i < reader->rows(); ++i) {
      const Row row = reader->read(i);
      if (row[0].value_or("") != path) on_path(path = row[0].value_or(""));
      on_row(long_of(row[1].value_or("")));
    }
  }
}

}  // namespace

void DeletedRows::read(const Table& table, const std::vector<ContentFile>& deletes,
                       const std::vector<ContentFile>& data) {
  std::map<std::string_view, const ContentFile*> wanted;
  for (const ContentFile& file : data) wanted[file.path] = &file;
  const ContentFile* current = nullptr;
  visit_deletes(
      table, deletes, [&](const std::string& path) { current = wanted.contains(path) ? wanted[path] : nullptr; },
      [&](std::int64_t ordinal) {
        if (current != nullptr && ordinal >= 0 && ordinal < current->rows) add(*current, ordinal);
      });
}

bool DeletedRows::add(const ContentFile& file, std::int64_t ordinal) {
  auto found = files_.find(file.path);
  if (found == files_.end())
    found = files_
                .emplace(file.path,
                         OfFile{file.spec_id, file.partition, std::vector<bool>(static_cast<std::size_t>(file.rows))})
                .first;
  auto bit = found->second.is_deleted.at(static_cast<std::size_t>(ordinal));
  return bit ? false : bit = true;
}

std::vector<ContentFile> DeletedRows::write(const Table& table) const {
  std::vector<const std::pair<const std::string, OfFile>*> ordered;
  ordered.reserve(files_.size());
  for (const auto& entry : files_) ordered.push_back(&entry);
  std::ranges::sort(ordered, {}, [](const auto* entry) {
    return std::tie(entry->second.spec_id, entry->second.partition, entry->first);
  });
  FileWriter writer(table, delete_fields(), Content::position_deletes, {.group_bytes = std::size_t{64} << 20U});
  std::string position;
  for (const auto* entry : ordered) {
    const auto& [path, file] = *entry;
    for (std::size_t i = 0; i < file.is_deleted.size(); ++i) {
      if (!file.is_deleted[i]) continue;
      put_long(position = "", static_cast<std::int64_t>(i));
      writer.add(file.spec_id, file.partition, std::array<Stored, 2>{path, position});
    }
  }
  return writer.finish();
}

void visit_live_rows(const Table& table, const ContentFile& file, const DeletedRows& deleted, const Fields& fields,
                     const std::function<void(Row row)>& visit) {
  const std::vector<bool>* const gone = deleted.of(file.path);
  const std::unique_ptr<ParquetReader> reader = open_file(table, file, fields);
  for (std::int64_t i = 0; i < file.rows; ++i) {
    if (gone == nullptr || !(*gone)[static_cast<std::size_t>(i)]) visit(reader->read(i));
  }
}

std::set<std::string> paths_in(const Table& table, const std::vector<ContentFile>& deletes) {
  std::set<std::string> paths;
  visit_deletes(table, deletes, [&](const std::string& path) { paths.insert(path); }, [](std::int64_t /*ordinal*/) {});
  return paths;
}

}  // namespace detoast::iceberg
