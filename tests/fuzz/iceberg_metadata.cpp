// The input is read as a table's metadata, a manifest, a manifest list, and a commit in the progress table.

#include "connectors/iceberg/catalog/metadata_updates.h"
#include "connectors/iceberg/format/manifests.h"
#include "connectors/iceberg/sink/table_commit.h"
#include "tests/fuzz/fuzz.h"

namespace detoast {
namespace {

using iceberg::Primitive;
using iceberg::TableMetadata;

// It is partitioned as the table of the seeds is.
const TableMetadata& known_table() {
  static const TableMetadata table = [] {
    iceberg::NewTable made{.fields = {{1, "id", {Primitive::int32}, true},
                                      {2, "word", {Primitive::string}},
                                      {3, "price", {Primitive::decimal, 9, 2}}}};
    for (const iceberg::Field& field : made.fields)
      made.spec.fields.push_back({999 + field.id, field.id, field.name, {}, field.type});
    return TableMetadata::parse(iceberg::first_metadata("/lake", made), iceberg::Snapshots::all);
  }();
  return table;
}

void read_as_metadata(std::string_view input) {
  const TableMetadata table = TableMetadata::parse(iceberg::parse_json(input, "the input"), iceberg::Snapshots::all);
  require(!table.current_id || table.current() != nullptr);
  iceberg::ManifestWriter(table, {.spec_id = table.default_spec_id}).finish();
}

// What is read must be fit to be written again, as a merge of manifests does.
void read_as_manifest(std::string_view input) {
  iceberg::ManifestWriter writer(known_table(), {});
  std::size_t entries = 0;
  iceberg::read_manifest(input, known_table(), {}, [&](const iceberg::ManifestEntry& entry) {
    writer.add(entry);
    ++entries;
  });
  iceberg::read_manifest(writer.finish(), known_table(), {},
                         [&](const iceberg::ManifestEntry& /*entry*/) { --entries; });
  require(entries == 0);
}

void read_as_manifest_list(std::string_view input) {
  const std::vector<iceberg::Manifest> manifests = iceberg::read_manifest_list(input);
  require(iceberg::read_manifest_list(iceberg::manifest_list_file(manifests, {}, std::nullopt)).size() ==
          manifests.size());
}

void read_as_commit(std::string_view input) { iceberg::TableCommit::parse(input); }

}  // namespace

void fuzz(std::string_view input) {
  for (const auto read : {read_as_metadata, read_as_manifest, read_as_manifest_list, read_as_commit})
    accepts([&] { read(input); });
}

}  // namespace detoast
