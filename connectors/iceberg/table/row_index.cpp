#include "connectors/iceberg/table/row_index.h"

#include "connectors/iceberg/table/snapshots.h"
#include "processor/base/bytes.h"
#include "processor/base/task.h"

namespace detoast::iceberg {
namespace {

constexpr std::uint8_t index_version = 1;
constexpr std::size_t max_changes_bytes = std::size_t{2} << 20U;
constexpr const char* index_entry = "an entry of the index of an Iceberg table";
constexpr char row_kind = 'r', file_kind = 'f', delete_file_kind = 'd', unread_kind = 'u';
constexpr std::string_view spaces_key = "n";

std::string head_key(const std::string& uuid) { return 't' + uuid; }

std::string varint_bytes(std::uint64_t number) {
  std::string bytes;
  put_varint(bytes, number);
  return bytes;
}

ContentFile file_in(std::string_view bytes) {
  ByteReader reader(bytes, index_entry);
  ContentFile file{.path = std::string(reader.text()),
                   .format = std::string(reader.text()),
                   .spec_id = static_cast<int>(reader.varint())};
  file.rows = reader.signed_varint();
  file.size_bytes = reader.signed_varint();
  while (!reader.empty()) reader.u8() != 0 ? file.partition.emplace_back(reader.text()) : file.partition.emplace_back();
  return file;
}

}  // namespace

// The index of another version is made anew.
std::optional<RowIndex::Head> RowIndex::read_head(Store& store, const std::string& uuid) {
  std::string bytes;
  if (!store.get(KeySpace::records, head_key(uuid), bytes) || !bytes.starts_with(static_cast<char>(index_version)))
    return std::nullopt;
  ByteReader reader(std::string_view(bytes).substr(1), index_entry);
  return Head{reader.varint(), reader.varint(), reader.signed_varint(), reader.signed_varint(),
              std::string(reader.text())};
}

void RowIndex::forget(Store& store, const std::string& uuid) {
  store.roll_back();
  const std::optional<Head> head = read_head(store, uuid);
  if (!head) return;
  Changes changes;
  changes.erase(KeySpace::records, head_key(uuid));
  store.commit(changes);
  store.erase_all('s' + varint_bytes(head->space));
}

// A table that has been rolled back has rows again that were deleted.
RowIndex::RowIndex(Store& store, const Table& table, const RowKey& key) : store_(store), table_(table), key_(key) {
  store_.roll_back();
  const Snapshot* const current = table.metadata.current();
  const std::optional<Head> head = read_head(store, table.metadata.uuid);
  const bool holds =
      head && head->signature == key.signature() && head->sequence <= (current != nullptr ? current->sequence : 0);
  holds ? void(head_ = *head) : start_over();
  if (head_.snapshot_id != table.metadata.current_id.value_or(0)) compare_files();
  if (!changes_.empty()) save(table);
  read_new_files();
}

std::string RowIndex::entry(char kind, std::string_view rest) const {
  return ('s' + varint_bytes(head_.space) + kind).append(rest);
}

void RowIndex::start_over() {
  forget(store_, table_.metadata.uuid);
  changes_.clear();
  const std::uint64_t last =
      store_.get(KeySpace::records, spaces_key, value_) ? ByteReader(value_, index_entry).varint() : 0;
  head_ = {.space = last + 1, .signature = key_.signature()};
  changes_.put(KeySpace::records, spaces_key, varint_bytes(head_.space));
}

void RowIndex::save(const Table& table) {
  const Snapshot* const current = table.metadata.current();
  head_.snapshot_id = current != nullptr ? current->id : 0;
  head_.sequence = current != nullptr ? current->sequence : 0;
  std::string bytes = static_cast<char>(index_version) + varint_bytes(head_.space) + varint_bytes(head_.next_file);
  put_signed_varint(bytes, head_.snapshot_id);
  put_signed_varint(bytes, head_.sequence);
  put_text(bytes, head_.signature);
  changes_.put(KeySpace::records, head_key(table.metadata.uuid), bytes);
  store_.commit(changes_);
  changes_.clear();
}

void RowIndex::add_file(const ContentFile& file, bool has_deletes) {
  if (file.content != Content::data) return changes_.put(KeySpace::records, entry(delete_file_kind, file.path), "1");
  std::string bytes;
  put_text(bytes, file.path);
  put_text(bytes, file.format);
  for (const std::int64_t number : {std::int64_t{file.spec_id}, file.rows, file.size_bytes})
    put_signed_varint(bytes, number);
  for (const std::optional<std::string>& value : file.partition) {
    bytes += static_cast<char>(value.has_value());
    if (value) put_text(bytes, *value);
  }
  const std::string number = varint_bytes(head_.next_file++);
  changes_.put(KeySpace::records, entry(file_kind, number), bytes);
  changes_.put(KeySpace::records, entry(unread_kind, number), has_deletes ? "1" : "0");
}

// Another writer has committed. The rows of a file that is gone are void, since no number is used twice. So a file that
// has new deletes is read again under a new number.
void RowIndex::compare_files() {
  const LiveFiles live(table_);
  std::map<std::string, std::string> known;
  std::set<std::string> known_deletes;
  const std::size_t prefix_size = entry(file_kind).size();
  store_.scan(entry(file_kind), {}, [&](std::string_view key, std::string_view value) {
    return known.emplace(file_in(value).path, key.substr(prefix_size)).second;
  });
  store_.scan(entry(delete_file_kind), {}, [&](std::string_view key, std::string_view) {
    return known_deletes.emplace(key.substr(prefix_size)).second;
  });

  std::vector<ContentFile> new_deletes;
  std::ranges::copy_if(live.deletes, std::back_inserter(new_deletes),
                       [&](const ContentFile& file) { return known_deletes.erase(file.path) == 0; });
  const std::set<std::string> touched = paths_in(table_, new_deletes);
  for (const ContentFile& file : new_deletes) add_file(file, false);
  for (const std::string& path : known_deletes) changes_.erase(KeySpace::records, entry(delete_file_kind, path));
  for (const ContentFile& file : live.data) {
    if (touched.contains(file.path) || known.erase(file.path) == 0) add_file(file, touched.contains(file.path));
  }
  // Without a unique key, no later row would take the place of a void one.
  if (!known.empty() && !key_.is_unique) {
    start_over();
    return compare_files();
  }
  for (const auto& [path, number] : known) {
    for (const char kind : {file_kind, unread_kind}) changes_.erase(KeySpace::records, entry(kind, number));
  }
  save(table_);
}

void RowIndex::read_new_files() {
  std::vector<ContentFile> with_deletes;
  std::map<std::uint64_t, bool> unread;
  const std::string prefix = entry(unread_kind);
  store_.scan(prefix, {}, [&](std::string_view key, std::string_view value) {
    return unread.emplace(ByteReader(key.substr(prefix.size()), index_entry).varint(), value == "1").second;
  });
  std::uint64_t rows = 0;
  for (const auto& [number, has_deletes] : unread) {
    rows += static_cast<std::uint64_t>(file_of(number)->rows);
    if (has_deletes) with_deletes.push_back(*file_of(number));
  }
  DeletedRows deleted;
  if (!with_deletes.empty()) deleted.read(table_, LiveFiles(table_).deletes, with_deletes);
  constexpr std::uint64_t noticeable_rows = 500'000;
  std::optional<Task> task;
  if (rows > noticeable_rows)
    task.emplace(TaskState{TaskState::Kind::setup, "the index of " + table_.label(), 0, rows});
  std::uint64_t done = 0;
  for (const auto& [number, has_deletes] : unread) {
    read_keys(number, deleted.of(file_of(number)->path));
    if (task) task->set(done += static_cast<std::uint64_t>(file_of(number)->rows), rows);
  }
}

void RowIndex::read_keys(std::uint64_t number, const std::vector<bool>* deleted) {
  const ContentFile& file = *file_of(number);
  const std::unique_ptr<ParquetReader> reader = open_file(table_, file, key_.fields);
  const std::string prefix = entry(row_kind);
  std::string key;
  for (std::int64_t i = 0; i < file.rows; ++i) {
    if (deleted != nullptr && (*deleted)[static_cast<std::size_t>(i)]) continue;
    const std::string place = varint_bytes(number) + varint_bytes(static_cast<std::uint64_t>(i));
    key_.append(key = prefix, reader->read(i));
    changes_.put(KeySpace::records, key_.is_unique ? key : key += place, place);
    if (changes_.size_bytes() < max_changes_bytes) continue;
    store_.commit(changes_);
    changes_.clear();
  }
  changes_.erase(KeySpace::records, entry(unread_kind, varint_bytes(number)));
  store_.commit(changes_);
  changes_.clear();
}

const ContentFile* RowIndex::file_of(std::uint64_t number) {
  const auto [known, is_new] = files_.try_emplace(number);
  if (std::string bytes; is_new && store_.get(KeySpace::records, entry(file_kind, varint_bytes(number)), bytes))
    known->second = file_in(bytes);
  return known->second ? &*known->second : nullptr;
}

std::optional<RowIndex::Place> RowIndex::place_in(std::string_view bytes) {
  ByteReader reader(bytes, index_entry);
  const Place place{file_of(reader.varint()), reader.signed_varint()};
  return place.file != nullptr ? std::optional(place) : std::nullopt;
}

std::optional<RowIndex::Place> RowIndex::find(std::string_view key) {
  return store_.get(KeySpace::records, entry(row_kind, key), value_) ? place_in(value_) : std::nullopt;
}

void RowIndex::visit_keys(std::string_view from, const std::function<bool(std::string_view key)>& visit) {
  const std::string prefix = entry(row_kind);
  store_.scan(prefix, entry(row_kind, from), [&](std::string_view key, std::string_view value) {
    return !place_in(value) || visit(key.substr(prefix.size()));
  });
}

void RowIndex::remove(std::string_view key, DeletedRows& deleted) {
  const auto take = [&](std::string_view its_entry, const std::optional<Place>& place) {
    const bool is_taken = place && deleted.add(*place->file, place->ordinal);
    if (is_taken) changes_.erase(KeySpace::records, its_entry);
    return is_taken;
  };
  if (key_.is_unique) {
    take(entry(row_kind, key), find(key));
  } else {
    store_.scan(entry(row_kind, key), {},
                [&](std::string_view found, std::string_view value) { return !take(found, place_in(value)); });
  }
  if (changes_.size_bytes() < max_changes_bytes) return;
  store_.spill(changes_);
  changes_.clear();
}

void RowIndex::follow(const Table& committed, const std::vector<ContentFile>& added) {
  for (const ContentFile& file : added) add_file(file, false);
  save(committed);
}

}  // namespace detoast::iceberg
