#include "connectors/iceberg/table/file_writer.h"

#include <fmt/core.h>

#include <cmath>

#include "detoast/error.h"

namespace detoast::iceberg {
namespace {

// Iceberg's own default. The bounds of a delete file's paths are whole, since readers match files by them.
constexpr std::size_t bound_length = 16;
constexpr std::size_t measured_bytes = 4 * bound_length + 1;

/// A short value that is not below any that starts as this one does; nothing if there is none.
std::optional<std::string> upper_bound_of(std::string_view highest, bool is_text) {
  std::string bound(is_text ? first_characters(highest, bound_length) : highest.substr(0, bound_length));
  if (bound.size() == highest.size()) return bound;
  while (!bound.empty()) {
    // A character's last byte can rise without a carry, unless it is the highest of its kind.
    const auto last = static_cast<unsigned char>(bound.back());
    if (is_text ? last != 0x7F && last != 0xBF : last != 0xFF) {
      bound.back() = static_cast<char>(last + 1);
      return bound;
    }
    while (is_text && (bound.back() & 0xC0) == 0x80 && bound.size() > 1) bound.pop_back();
    bound.pop_back();
  }
  return std::nullopt;
}

}  // namespace

void FileWriter::add(int spec_id, const Partition& partition, Row row) {
  if (open_) {
    const ContentFile& file = files_.back();
    if (file.rows >= limits_.rows || open_->size_bytes() >= limits_.size_bytes || file.spec_id != spec_id ||
        file.partition != partition)
      close();
  }
  if (!open_) {
    files_.push_back({.content = content_,
                      .path = table_.data_url(content_ == Content::data ? ".parquet" : "-deletes.parquet"),
                      .spec_id = spec_id,
                      .partition = partition});
    open_ = table_.storage.create_parquet(
        files_.back().path, fields_, std::min(limits_.group_bytes, static_cast<std::size_t>(limits_.size_bytes / 2)));
    columns_.assign(fields_.size(), {});
  }
  open_->add(row);
  ++files_.back().rows;
  for (std::size_t i = 0; i < row.size(); ++i) measure(i, row[i]);
}

void FileWriter::measure(std::size_t index, const Stored& value) {
  Column& column = columns_[index];
  const Type& type = fields_[index].type;
  if (!value) return void(++column.nulls);
  if (type.is_list) return;
  if ((type.primitive == Primitive::float32 || type.primitive == Primitive::float64) && std::isnan(double_of(*value)))
    return void(++column.nans);
  const std::string_view start = content_ == Content::data ? value->substr(0, measured_bytes) : *value;
  if (!column.lowest || start < *column.lowest) column.lowest = start;
  if (!column.highest || start > *column.highest) column.highest = start;
}

void FileWriter::close() {
  ContentFile& file = files_.back();
  ParquetWriter::Result result = open_->close();
  open_.reset();
  Storage::finish(file.path);
  file.size_bytes = result.size_bytes;
  file.split_offsets = std::move(result.group_offsets);
  for (std::size_t i = 0; i < fields_.size(); ++i) {
    const Field& field = fields_[i];
    const Primitive type = field.type.primitive;
    Column& column = columns_[i];
    file.metrics.sizes.emplace_back(field.type.is_list ? field.element_id : field.id, result.field_bytes[i]);
    if (field.type.is_list) continue;
    file.metrics.values.emplace_back(field.id, file.rows);
    file.metrics.nulls.emplace_back(field.id, column.nulls);
    if (type == Primitive::float32 || type == Primitive::float64) file.metrics.nans.emplace_back(field.id, column.nans);
    if (!column.lowest) continue;
    if (content_ == Content::data && field.type.stored_size() == 0) {
      column.lowest->resize(type == Primitive::string ? first_characters(*column.lowest, bound_length).size()
                                                      : std::min(column.lowest->size(), bound_length));
      column.highest = upper_bound_of(column.highest.value(), type == Primitive::string);
    }
    file.metrics.lower_bounds.emplace_back(field.id, single_value_bytes(field.type, *column.lowest));
    if (column.highest)
      file.metrics.upper_bounds.emplace_back(field.id, single_value_bytes(field.type, *column.highest));
  }
}

std::vector<ContentFile> FileWriter::finish() {
  if (open_) close();
  return std::move(files_);
}

Fields plain_fields(const TableMetadata& table) {
  Fields fields = table.fields;
  std::erase_if(fields, [](const Field& field) { return field.type.primitive == Primitive::other; });
  return fields;
}

std::unique_ptr<ParquetReader> open_file(const Table& table, const ContentFile& file, const Fields& fields) {
  if (file.format != "PARQUET" && file.format != "parquet")
    throw Error(ErrorKind::usage, fmt::format("{} in the sink has a file in {:.20}", table.label(), file.format),
                "Have its engine rewrite the table in Parquet");
  return table.storage.open_parquet(file.path, file.size_bytes, fields);
}

}  // namespace detoast::iceberg
