// Other engines write other fields, in other orders, so each is found by its name.

#include "connectors/iceberg/format/manifests.h"

namespace detoast::iceberg {
namespace {

using avro::Kind;

[[noreturn]] void fail_malformed() { throw Error(ErrorKind::input, "it has a field of another type than Iceberg's"); }

/// A value that is not null, and is next in its reader.
class AvroValue {
 public:
  AvroValue(avro::Reader& reader, const avro::Node& type) : reader_(reader), type_(type) {}

  std::int64_t number() { return expect(type_.kind == Kind::int32 || type_.kind == Kind::int64).number(); }
  int below(int limit) {
    const std::int64_t value = number();
    if (value < 0 || value >= limit) fail_malformed();
    return static_cast<int>(value);
  }
  std::int64_t count() {
    const std::int64_t value = number();
    if (value < 0 || value > std::int64_t{1} << 48U) fail_malformed();
    return value;
  }
  bool flag() { return expect(type_.kind == Kind::boolean).take(1)[0] != 0; }
  std::string text() {
    if (type_.kind == Kind::fixed) return std::string(expect(true).take(type_.fixed_bytes));
    return std::string(expect(type_.kind == Kind::string || type_.kind == Kind::bytes).text());
  }
  double real() {
    if (type_.kind == Kind::float32) return from_little_endian<float>(expect(true).take(4));
    return from_little_endian<double>(expect(type_.kind == Kind::float64).take(8));
  }

  /// `take` gets each field that is not null, with its place and its name. What it does not read is skipped.
  void fields(const std::function<void(std::size_t, std::string_view, AvroValue&)>& take) {
    expect(type_.kind == Kind::record);
    for (std::size_t i = 0; i < type_.parts.size(); ++i) {
      const avro::Nullable type(*type_.parts[i]);
      if (!reader_.has_value(type)) continue;
      AvroValue value(reader_, *type.value);
      take(i, type_.names[i], value);
      if (!value.is_read_) reader_.skip(*type.value);
    }
  }

  void items(const std::function<void(AvroValue&)>& take) {
    expect(type_.kind == Kind::array && !type_.parts[0]->is_empty);
    for (std::uint64_t left = 0; left > 0 || (left = reader_.block(type_)) > 0; --left) {
      AvroValue item(reader_, *type_.parts[0]);
      take(item);
    }
  }

 private:
  avro::Reader& expect(bool holds) {
    if (!holds) fail_malformed();
    is_read_ = true;
    return reader_;
  }

  avro::Reader& reader_;
  const avro::Node& type_;
  bool is_read_ = false;
};

template <class Value>
void read_metric(AvroValue& list, std::vector<std::pair<int, Value>>& metric) {
  list.items([&](AvroValue& item) {
    auto& entry = metric.emplace_back();
    item.fields([&](std::size_t, std::string_view name, AvroValue& part) {
      if (name == "key") {
        entry.first = static_cast<int>(part.number());
      } else if constexpr (std::is_integral_v<Value>) {
        entry.second = part.number();
      } else {
        entry.second = part.text();
      }
    });
  });
}

std::string read_partition_value(AvroValue& value, const Type& type) {
  using enum Primitive;
  std::string stored;
  switch (type.primitive) {
    case boolean:
      return stored += static_cast<char>(value.flag());
    case float32:
    case float64:
      put_double(stored, value.real());
      return stored;
    case decimal:
      put_twos_complement(stored, value.text());
      return stored;
    case string:
    case binary:
    case uuid:
      return value.text();
    default:
      put_long(stored, value.number());
      return stored;
  }
}

void read_file_field(std::string_view name, AvroValue& value, const PartitionSpec& spec, ContentFile& file) {
  if (name == "content") file.content = static_cast<Content>(value.below(3));
  if (name == "file_path") file.path = value.text();
  if (name == "file_format") file.format = value.text();
  if (name == "record_count") file.rows = value.count();
  if (name == "file_size_in_bytes") file.size_bytes = value.count();
  if (name == "column_sizes") read_metric(value, file.metrics.sizes);
  if (name == "value_counts") read_metric(value, file.metrics.values);
  if (name == "null_value_counts") read_metric(value, file.metrics.nulls);
  if (name == "nan_value_counts") read_metric(value, file.metrics.nans);
  if (name == "lower_bounds") read_metric(value, file.metrics.lower_bounds);
  if (name == "upper_bounds") read_metric(value, file.metrics.upper_bounds);
  if (name == "split_offsets") value.items([&](AvroValue& offset) { file.split_offsets.push_back(offset.number()); });
  if (name == "sort_order_id") file.sort_order_id = value.number();
  if (name != "partition") return;
  value.fields([&](std::size_t i, std::string_view, AvroValue& part) {
    if (i >= spec.fields.size()) fail_malformed();
    file.partition[i] = read_partition_value(part, spec.fields[i].type());
  });
}

void read_summary(AvroValue& item, Manifest::PartitionSummary& summary) {
  item.fields([&](std::size_t, std::string_view name, AvroValue& value) {
    if (name == "contains_null") summary.has_null = value.flag();
    if (name == "contains_nan") summary.has_nan = value.flag();
    if (name == "lower_bound") summary.lower_bound = value.text();
    if (name == "upper_bound") summary.upper_bound = value.text();
  });
}

void read_list_field(std::string_view name, AvroValue& value, Manifest& manifest) {
  if (name == "manifest_path") manifest.path = value.text();
  if (name == "manifest_length") manifest.size_bytes = value.count();
  if (name == "partition_spec_id") manifest.spec_id = value.below(INT32_MAX);
  if (name == "content") manifest.has_deletes = value.number() != 0;
  if (name == "sequence_number") manifest.sequence = value.number();
  if (name == "min_sequence_number") manifest.min_sequence = value.number();
  if (name == "added_snapshot_id") manifest.snapshot_id = value.number();
  // Older writers have added_data_files_count and the like.
  const std::size_t status = name.starts_with("added") ? 1 : name.starts_with("deleted") ? 2 : 0;
  if (name.ends_with("_files_count")) manifest.files.at(status) = value.count();
  if (name.ends_with("_rows_count")) manifest.rows.at(status) = value.count();
  if (name != "partitions") return;
  auto& summaries = manifest.partitions.emplace();
  value.items([&](AvroValue& item) { read_summary(item, summaries.emplace_back()); });
}

}  // namespace

void read_manifest(std::string_view file, const TableMetadata& table, const Manifest& manifest,
                   const std::function<void(ManifestEntry&)>& take) {
  const PartitionSpec& spec = table.spec(manifest.spec_id);
  read_avro_file(file, [&](avro::Reader& reader, const avro::Node& record) {
    ManifestEntry entry{.snapshot_id = manifest.snapshot_id,
                        .sequence = manifest.sequence,
                        .file_sequence = manifest.sequence,
                        .file = {.spec_id = spec.id, .partition = Partition(spec.fields.size())}};
    AvroValue(reader, record).fields([&](std::size_t, std::string_view name, AvroValue& value) {
      if (name == "status") entry.status = static_cast<ManifestEntry::Status>(value.below(3));
      if (name == "snapshot_id") entry.snapshot_id = value.number();
      if (name == "sequence_number") entry.sequence = value.number();
      if (name == "file_sequence_number") entry.file_sequence = value.number();
      if (name == "data_file")
        value.fields([&](std::size_t, std::string_view inner, AvroValue& part) {
          read_file_field(inner, part, spec, entry.file);
        });
    });
    take(entry);
  });
}

std::vector<Manifest> read_manifest_list(std::string_view file) {
  std::vector<Manifest> manifests;
  read_avro_file(file, [&](avro::Reader& reader, const avro::Node& record) {
    // One of format version 1 need not say how many files it has.
    Manifest& manifest = manifests.emplace_back(Manifest{.files = {1}});
    AvroValue(reader, record).fields([&](std::size_t, std::string_view name, AvroValue& value) {
      read_list_field(name, value, manifest);
    });
  });
  return manifests;
}

}  // namespace detoast::iceberg
