#include "connectors/iceberg/sink/lake.h"

#include <fmt/core.h>

#include "processor/base/bytes.h"
#include "processor/model/source.h"

namespace detoast::iceberg {

// What a power cut takes is read again from the tables.
Store& Lake::index_store() {
  if (options_.folder.empty()) return temporary_.store();
  if (!store_)
    store_ = open_rocks_store(options_.folder / "index",
                              {.cache_bytes = options_.index_bytes, .durability = Durability::unsynced, .stores = 2});
  return *store_;
}

Table Lake::load(const QualifiedName& name, const std::string& uuid) {
  std::optional<Table> table = catalog_->load(name);
  if (table && table->metadata.uuid == uuid) return std::move(*table);
  throw NewPlan(fmt::format("{} in the sink was dropped or replaced; going back to the last commit", label_of(name)));
}

Lake::IndexedTable& Lake::indexed(const QualifiedName& name, const std::string& uuid, const RowKey& key) {
  if (const auto found = indexed_.find(uuid); found != indexed_.end()) return found->second;
  return indexed_.try_emplace(uuid, index_store(), load(name, uuid), key).first->second;
}

Row Lake::read(const Table& table, const RowIndex::Place& place, const Fields& fields) {
  std::string wanted = place.file->path;
  for (const Field& field : fields) put_varint(wanted, static_cast<std::uint64_t>(field.id));
  if (wanted != reading_) {
    reading_.clear();
    reader_ = open_file(table, *place.file, fields);
    reading_ = std::move(wanted);
  }
  return reader_->read(place.ordinal);
}

void Lake::forget_tables() {
  reading_.clear();
  reader_.reset();
  indexed_.clear();
}

}  // namespace detoast::iceberg
