#include "connectors/iceberg/sink/table_commit.h"

#include "connectors/iceberg/sink/table_marks.h"
#include "connectors/iceberg/table/snapshots.h"
#include "processor/base/bytes.h"

namespace detoast::iceberg {
namespace {

// A file that waited for days may have been taken for an orphan, and a snapshot must not name it then.
std::vector<ContentFile> new_files_of(const TableCommit& commit, const Table& table) {
  std::vector<ContentFile> files;
  read_manifest(commit.manifest, table.metadata, {.spec_id = commit.spec_id}, [&](ManifestEntry& entry) {
    open_file(table, entry.file, {});
    files.push_back(std::move(entry.file));
  });
  return files;
}

std::vector<ContentFile> write_deletes(const TableCommit& commit, const Table& table,
                                       const std::vector<ContentFile>& new_files, const RowKey& key, RowIndex& index) {
  DeletedRows deleted;
  std::string bytes;
  for (std::size_t i = 0; i < new_files.size() && commit.has_unique_key; ++i) {
    const std::unique_ptr<ParquetReader> rows = open_file(table, new_files[i], key.fields);
    for (std::int64_t row = 0; row < rows->rows(); ++row) {
      key.append(bytes = "", rows->read(row));
      index.remove(bytes, deleted);
    }
  }
  if (!commit.removals_url.empty()) {
    const std::unique_ptr<ParquetReader> keys =
        table.storage.open_parquet(commit.removals_url, commit.removals_bytes, removed_key_fields());
    for (std::int64_t row = 0; row < keys->rows(); ++row) index.remove(keys->read(row)[0].value_or(""), deleted);
  }
  return deleted.write(table);
}

/// Returns false if another writer was first.
bool try_commit(const TableCommit& commit, Lake& lake, const Table& table, Properties properties,
                const std::string& position) {
  SnapshotChange change{.added = new_files_of(commit, table), .notes = {{"detoast.position", position}}};
  if (commit.truncates) change.removes = [](const ContentFile& /*file*/) { return true; };
  const RowKey key(table.metadata, commit.key_ids, commit.has_unique_key);
  std::optional<RowIndex> index;
  std::vector<ContentFile> deletes;
  if (table.metadata.current() != nullptr && !commit.truncates && !commit.has_only_new_keys &&
      (commit.has_unique_key || !commit.removals_url.empty()))
    deletes = write_deletes(commit, table, change.added, key, index.emplace(lake.index_store(), table, key));
  change.added.insert(change.added.end(), deletes.begin(), deletes.end());

  properties[commit_property] = std::to_string(commit.number);
  properties[snapshot_property] = std::to_string(table.metadata.last_sequence + 1);
  if (commit.sequence > 0) properties[sequence_property] = std::to_string(commit.sequence);
  TableUpdate update(table.metadata);
  update.set_properties(properties);
  const std::optional<Table> committed = commit_snapshot(lake.catalog(), table, change, std::move(update));
  if (!committed) {
    table.discard(deletes);
    return false;
  }
  if (index) index->follow(*committed, change.added);
  if (commit.truncates) RowIndex::forget(lake.index_store(), commit.uuid);
  if (!commit.removals_url.empty()) table.storage.discard(commit.removals_url);
  return true;
}

}  // namespace

const Fields& removed_key_fields() {
  static const Fields fields{{1, "key", {Primitive::binary}, true}};
  return fields;
}

std::string TableCommit::serialize(const std::vector<TableCommit>& commits) {
  std::string bytes;
  for (const TableCommit& commit : commits) {
    for (const std::string* text :
         {&commit.name.schema, &commit.name.name, &commit.uuid, &commit.manifest, &commit.removals_url})
      put_text(bytes, *text);
    for (const std::int64_t number :
         {commit.number, commit.sequence, commit.removals_bytes, std::int64_t{commit.spec_id}})
      put_signed_varint(bytes, number);
    bytes += {static_cast<char>(commit.truncates), static_cast<char>(commit.has_unique_key)};
    put_varint(bytes, commit.key_ids.size());
    for (const int id : commit.key_ids) put_signed_varint(bytes, id);
  }
  return bytes;
}

std::vector<TableCommit> TableCommit::parse(std::string_view bytes) {
  std::vector<TableCommit> commits;
  for (ByteReader reader(bytes, "the last commit in the sink's progress table"); !reader.empty();) {
    TableCommit& commit = commits.emplace_back();
    for (std::string* text :
         {&commit.name.schema, &commit.name.name, &commit.uuid, &commit.manifest, &commit.removals_url})
      *text = reader.text();
    for (std::int64_t* number : {&commit.number, &commit.sequence, &commit.removals_bytes})
      *number = reader.signed_varint();
    commit.spec_id = static_cast<int>(reader.varint());
    for (bool* flag : {&commit.truncates, &commit.has_unique_key}) *flag = reader.u8() != 0;
    commit.key_ids.resize(reader.count());
    for (int& id : commit.key_ids) id = static_cast<int>(reader.varint());
  }
  return commits;
}

bool TableCommit::is_done(const std::optional<Table>& table) const {
  return !table || table->metadata.uuid != uuid || table->metadata.number_property(commit_property) != number - 1;
}

void TableCommit::carry_out(Lake& lake, const Properties& owner, const std::string& position) const try {
  retry_conflicts(label_of(name), [&] {
    const std::optional<Table> table = lake.catalog().load(name);
    return is_done(table) || try_commit(*this, lake, table.value(), owner, position);
  });
} catch (const Error& error) {
  if (error.code() != std::string_view(missing_file_code)) throw;
  throw Error(
      ErrorKind::transient, error.cause(),
      fmt::format("If that lasts, {} in the sink has lost files, as by a restore. Drop it, and detoast fills it again",
                  label_of(name)));
}

}  // namespace detoast::iceberg
