#include "formats/debezium/draft/debezium_mapping.h"

#include <array>

#include "formats/debezium/draft/logical_types.h"

namespace detoast {
namespace {

FactValue snapshot_of(const Occasion& occasion) {
  static constexpr std::array<std::string_view, 7> texts{
      "false", "first", "first_in_data_collection", "true", "last_in_data_collection", "last", "incremental"};
  const SnapshotPlace place = occasion.event.capture.snapshot;
  return place == SnapshotPlace::none ? FactValue() : texts.at(static_cast<std::size_t>(place));
}

template <std::int64_t UnitNs>
FactValue commit_time_in(const Occasion& occasion) {
  return occasion.event.commit_time_us * 1000 / UnitNs;
}

}  // namespace

Part optional_fact(ConnectSchema::Kind kind, const char* name, Fact fact) {
  const ConnectSchema schema = field_schema(kind, name, true);
  return fact == nullptr ? Part::constant(schema, "null") : Part::of_fact(schema, fact);
}

Part source_block_of(const std::string& connector, const std::string& server_name, std::string_view database,
                     Fact sequence, std::vector<Part> own) {
  using Is = ConnectSchema::Kind;
  ConnectSchema snapshot =
      enum_schema("true,first,first_in_data_collection,last_in_data_collection,last,false,incremental")
          .as("snapshot", true);
  snapshot.default_json = R"("false")";
  own.insert(
      own.begin(),
      {Part::text("version", "detoast-" DETOAST_VERSION), Part::text("connector", connector),
       Part::text("name", server_name), Part::of_fact(field_schema(Is::int64, "ts_ms"), commit_time_in<1'000'000>),
       Part::of_fact(snapshot, snapshot_of), Part::text("db", database),
       optional_fact(Is::string, "sequence", sequence), optional_fact(Is::int64, "ts_us", commit_time_in<1000>),
       optional_fact(Is::int64, "ts_ns", commit_time_in<1>)});
  return Part::structure(debezium_schema(Is::structure, "connector." + connector + ".Source").as("source", false),
                         std::move(own));
}

}  // namespace detoast
