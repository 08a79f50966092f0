#include "connectors/iceberg/sink/loads.h"

#include <algorithm>

#include "connectors/kit/table_notes.h"
#include "processor/base/bytes.h"
#include "processor/model/table_schema.h"

namespace detoast::iceberg {
namespace {

constexpr std::string_view load_note_prefix = "load ";

}  // namespace

void Loads::restore(const Notes& notes) {
  for (const auto& [name, bytes] : notes) {
    if (!name.starts_with(load_note_prefix)) continue;
    ByteReader reader(bytes, "a table's load in the sink's progress table");
    const std::string label = name.substr(load_note_prefix.size());
    loads_[label] = {label, reader.u8() != 0, reader.varint(), reader.varint(), reader.varint()};
  }
  post(true);
}

bool Loads::see(const Notes& notes) {
  bool has_ended_one = false;
  for (const auto& [name, news] : notes) {
    if (!name.starts_with(read_note_prefix)) continue;
    const std::string label = label_of_id(std::string_view(name).substr(read_note_prefix.size()));
    TableLoad& load = loads_[label];
    if (load.table.empty() || load.is_complete) load = {label};
    load.is_complete = news == rows_are_read;
    has_ended_one |= load.is_complete;
    if (news.empty()) loads_.erase(label);
    unsaved_.insert(label);
    has_news_ = true;
  }
  return has_ended_one && std::ranges::all_of(loads_, [](const auto& entry) { return entry.second.is_complete; });
}

// A topic does not say when its snapshot ends.
void Loads::add_rows(const std::string& source_label, std::uint64_t rows) {
  loads_.try_emplace(source_label, TableLoad{source_label, true}).first->second.rows += rows;
  unsaved_.insert(source_label);
  has_news_ = true;
}

void Loads::add_files(const std::string& source_label, std::uint64_t files, std::uint64_t size_bytes) {
  if (!unsaved_.contains(source_label) || !loads_.contains(source_label)) return;
  loads_[source_label].files += files;
  loads_[source_label].size_bytes += size_bytes;
}

void Loads::save(Notes& notes) const {
  for (const std::string& label : unsaved_) {
    std::string& bytes = notes[std::string(load_note_prefix) + label];
    if (!loads_.contains(label)) continue;
    const TableLoad& load = loads_.at(label);
    bytes = static_cast<char>(load.is_complete);
    for (const std::uint64_t number : {load.rows, load.files, load.size_bytes}) put_varint(bytes, number);
  }
}

void Loads::post(bool is_saved) {
  if (!std::exchange(has_news_, false) && !is_saved) return;
  if (is_saved) unsaved_.clear();
  std::vector<TableLoad> all;
  for (const auto& [label, load] : loads_) all.emplace_back(load).is_complete &= !unsaved_.contains(label);
  post_loads(std::move(all));
}

}  // namespace detoast::iceberg
