#include <fmt/core.h>

#include <cmath>

#include "connectors/iceberg/format/manifests.h"

namespace detoast::iceberg {
namespace {

Json avro_field(const std::string& name, int id, const Json& type) {
  return {{"name", name}, {"field-id", id}, {"type", type}};
}

Json optional_avro_field(const std::string& name, int id, const Json& type) {
  return {{"name", name}, {"field-id", id}, {"type", Json::array({"null", type})}, {"default", nullptr}};
}

Json avro_record(const std::string& name, const std::vector<Json>& fields) {
  return {{"type", "record"}, {"name", name}, {"fields", fields}};
}

Json avro_list(int element_id, const Json& element) {
  return {{"type", "array"}, {"element-id", element_id}, {"items", element}};
}

Json metric_field(const char* name, int id, int key_id, const char* type) {
  const Json pair = avro_record(fmt::format("k{}_v{}", key_id, key_id + 1),
                                {avro_field("key", key_id, "int"), avro_field("value", key_id + 1, type)});
  return optional_avro_field(name, id, {{"type", "array"}, {"logicalType", "map"}, {"items", pair}});
}

Json avro_type_of(const PartitionField& field) {
  using enum Primitive;
  const Type type = field.type();
  const std::string name = fmt::format("fixed{}", field.id);
  switch (type.primitive) {
    case decimal:
      return {{"type", "fixed"},
              {"name", name},
              {"size", type.decimal_bytes()},
              {"logicalType", "decimal"},
              {"precision", type.precision},
              {"scale", type.scale}};
    case uuid:
      return {{"type", "fixed"}, {"name", name}, {"size", 16}, {"logicalType", "uuid"}};
    case date:
      return {{"type", "int"}, {"logicalType", "date"}};
    case time:
      return {{"type", "long"}, {"logicalType", "time-micros"}};
    case timestamp:
    case timestamptz:
      return {{"type", "long"}, {"logicalType", "timestamp-micros"}, {"adjust-to-utc", type.primitive == timestamptz}};
    case binary:
      return "bytes";
    default:
      return primitive_name(type);
  }
}

// Readers go by the ids, so a name need only be one that Avro allows.
std::string entry_schema(const PartitionSpec& spec) {
  std::vector<Json> partition;
  for (const PartitionField& field : spec.fields) {
    const bool is_plain =
        !field.name.empty() && field.name.find_first_of("0123456789") != 0 &&
        std::ranges::all_of(field.name, [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; });
    partition.push_back(
        optional_avro_field(is_plain ? field.name : fmt::format("_{}", field.id), field.id, avro_type_of(field)));
  }
  const Json file = avro_record(
      "r2", {avro_field("content", 134, "int"), avro_field("file_path", 100, "string"),
             avro_field("file_format", 101, "string"), avro_field("partition", 102, avro_record("r102", partition)),
             avro_field("record_count", 103, "long"), avro_field("file_size_in_bytes", 104, "long"),
             metric_field("column_sizes", 108, 117, "long"), metric_field("value_counts", 109, 119, "long"),
             metric_field("null_value_counts", 110, 121, "long"), metric_field("nan_value_counts", 137, 138, "long"),
             metric_field("lower_bounds", 125, 126, "bytes"), metric_field("upper_bounds", 128, 129, "bytes"),
             optional_avro_field("key_metadata", 131, "bytes"),
             optional_avro_field("split_offsets", 132, avro_list(133, "long")),
             optional_avro_field("equality_ids", 135, avro_list(136, "int")),
             optional_avro_field("sort_order_id", 140, "int")});
  return avro_record("manifest_entry",
                     {avro_field("status", 0, "int"), optional_avro_field("snapshot_id", 1, "long"),
                      optional_avro_field("sequence_number", 3, "long"),
                      optional_avro_field("file_sequence_number", 4, "long"), avro_field("data_file", 2, file)})
      .dump();
}

std::string list_schema() {
  const Json summary = avro_record(
      "r508", {avro_field("contains_null", 509, "boolean"), optional_avro_field("contains_nan", 518, "boolean"),
               optional_avro_field("lower_bound", 510, "bytes"), optional_avro_field("upper_bound", 511, "bytes")});
  return avro_record("manifest_file",
                     {avro_field("manifest_path", 500, "string"), avro_field("manifest_length", 501, "long"),
                      avro_field("partition_spec_id", 502, "int"), avro_field("content", 517, "int"),
                      avro_field("sequence_number", 515, "long"), avro_field("min_sequence_number", 516, "long"),
                      avro_field("added_snapshot_id", 503, "long"), avro_field("added_files_count", 504, "int"),
                      avro_field("existing_files_count", 505, "int"), avro_field("deleted_files_count", 506, "int"),
                      avro_field("added_rows_count", 512, "long"), avro_field("existing_rows_count", 513, "long"),
                      avro_field("deleted_rows_count", 514, "long"),
                      optional_avro_field("partitions", 507, avro_list(508, summary))})
      .dump();
}

/// Writes the union of an optional field. Returns true if its value is to follow.
bool put_presence(std::string& out, bool is_present) {
  avro::put_long(out, is_present ? 1 : 0);
  return is_present;
}

template <class Items, class Put>
void put_items(std::string& out, const Items& items, const Put& put) {
  if (!items.empty()) avro::put_long(out, std::ssize(items));
  for (const auto& item : items) put(item);
  out += '\0';
}

template <class Value>
void put_metric(std::string& out, const std::vector<std::pair<int, Value>>& metric) {
  if (!put_presence(out, !metric.empty())) return;
  put_items(out, metric, [&](const auto& entry) {
    avro::put_long(out, entry.first);
    if constexpr (std::is_integral_v<Value>) {
      avro::put_long(out, entry.second);
    } else {
      avro::put_bytes(out, entry.second);
    }
  });
}

void put_partition_value(std::string& out, const Type& type, const std::string& value) {
  using enum Primitive;
  switch (type.primitive) {
    case boolean:
    case float32:
    case float64:
    case uuid:
      return void(out += single_value_bytes(type, value));
    case decimal:
      return void(out += twos_complement(value, type.decimal_bytes()));
    case string:
    case binary:
      return avro::put_bytes(out, value);
    default:
      return avro::put_long(out, long_of(value));
  }
}

void put_file(std::string& out, const ContentFile& file, const PartitionSpec& spec) {
  avro::put_long(out, static_cast<int>(file.content));
  avro::put_bytes(out, file.path);
  avro::put_bytes(out, file.format);
  for (std::size_t i = 0; i < spec.fields.size(); ++i) {
    if (put_presence(out, file.partition.at(i).has_value()))
      put_partition_value(out, spec.fields[i].type(), file.partition[i].value());
  }
  avro::put_long(out, file.rows);
  avro::put_long(out, file.size_bytes);
  for (const auto* counts : {&file.metrics.sizes, &file.metrics.values, &file.metrics.nulls, &file.metrics.nans})
    put_metric(out, *counts);
  put_metric(out, file.metrics.lower_bounds);
  put_metric(out, file.metrics.upper_bounds);
  put_presence(out, false);
  if (put_presence(out, !file.split_offsets.empty()))
    put_items(out, file.split_offsets, [&](std::int64_t offset) { avro::put_long(out, offset); });
  put_presence(out, false);
  if (put_presence(out, file.sort_order_id.has_value())) avro::put_long(out, *file.sort_order_id);
}

}  // namespace

ManifestWriter::ManifestWriter(const TableMetadata& table, Manifest manifest)
    : spec_(table.spec(manifest.spec_id)),
      manifest_(std::move(manifest)),
      file_(entry_schema(spec_), {{"schema", table.schema.dump()},
                                  {"schema-id", std::to_string(table.schema_id)},
                                  {"partition-spec", spec_fields_json(spec_).dump()},
                                  {"partition-spec-id", std::to_string(spec_.id)},
                                  {"format-version", "2"},
                                  {"content", manifest_.has_deletes ? "deletes" : "data"}}) {
  manifest_.min_sequence = manifest_.sequence;
  manifest_.partitions.emplace(spec_.fields.size(), Manifest::PartitionSummary{.has_nan = false});
}

// Until finish(), the summaries have stored values.
void ManifestWriter::add(const ManifestEntry& entry) {
  const auto status = static_cast<std::size_t>(entry.status);
  std::string record;
  avro::put_long(record, static_cast<std::int64_t>(status));
  for (const std::int64_t number : {entry.snapshot_id, entry.sequence, entry.file_sequence}) {
    put_presence(record, true);
    avro::put_long(record, number);
  }
  put_file(record, entry.file, spec_);
  file_.add(record);
  ++manifest_.files.at(status);
  manifest_.rows.at(status) += entry.file.rows;
  if (entry.status != ManifestEntry::Status::deleted)
    manifest_.min_sequence = std::min(manifest_.min_sequence, entry.sequence);
  for (std::size_t i = 0; i < spec_.fields.size(); ++i) {
    Manifest::PartitionSummary& summary = manifest_.partitions.value()[i];
    const std::optional<std::string>& value = entry.file.partition[i];
    const Primitive type = spec_.fields[i].type().primitive;
    summary.has_null |= !value;
    if (value && (type == Primitive::float32 || type == Primitive::float64) && std::isnan(double_of(*value))) {
      summary.has_nan = true;
    } else if (value) {
      summary.lower_bound = std::min(summary.lower_bound.value_or(*value), *value);
      summary.upper_bound = std::max(summary.upper_bound.value_or(*value), *value);
    }
  }
}

std::string ManifestWriter::finish() {
  for (std::size_t i = 0; i < spec_.fields.size(); ++i) {
    Manifest::PartitionSummary& summary = manifest_.partitions.value()[i];
    for (std::optional<std::string>* bound : {&summary.lower_bound, &summary.upper_bound}) {
      if (*bound) *bound = single_value_bytes(spec_.fields[i].type(), **bound);
    }
  }
  std::string bytes = file_.finish();
  manifest_.size_bytes = std::ssize(bytes);
  return bytes;
}

std::string manifest_list_file(const std::vector<Manifest>& manifests, const Snapshot& snapshot,
                               std::optional<std::int64_t> parent_id) {
  static const std::string schema = list_schema();
  AvroFileWriter file(schema, {{"snapshot-id", std::to_string(snapshot.id)},
                               {"parent-snapshot-id", parent_id ? std::to_string(*parent_id) : "null"},
                               {"sequence-number", std::to_string(snapshot.sequence)},
                               {"format-version", "2"}});
  for (const Manifest& one : manifests) {
    std::string record;
    avro::put_bytes(record, one.path);
    for (const std::int64_t number :
         {one.size_bytes, std::int64_t{one.spec_id}, std::int64_t{one.has_deletes}, one.sequence, one.min_sequence,
          one.snapshot_id, one.files[1], one.files[0], one.files[2], one.rows[1], one.rows[0], one.rows[2]})
      avro::put_long(record, number);
    const auto put_summary = [&](const Manifest::PartitionSummary& summary) {
      record += static_cast<char>(summary.has_null);
      if (put_presence(record, summary.has_nan.has_value())) record += static_cast<char>(*summary.has_nan);
      for (const std::optional<std::string>& bound : {summary.lower_bound, summary.upper_bound}) {
        if (put_presence(record, bound.has_value())) avro::put_bytes(record, *bound);
      }
    };
    if (put_presence(record, one.partitions.has_value())) put_items(record, *one.partitions, put_summary);
    file.add(record);
  }
  return file.finish();
}

}  // namespace detoast::iceberg
