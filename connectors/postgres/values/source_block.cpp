#include "connectors/postgres/values/source_block.h"

#include "connectors/postgres/values/type_schemas.h"
#include "formats/debezium/draft/debezium_mapping.h"
#include "formats/json/json_text.h"

namespace detoast::postgres {
namespace {

FactValue sequence_of(const Occasion& occasion) {
  const CaptureFacts& change = occasion.event.capture;
  std::string& text = occasion.scratch = change.previous_end == Lsn{} ? "[null" : "[\"";
  if (change.previous_end != Lsn{}) {
    append_number(text, number(change.previous_end));
    text += '"';
  }
  append_number(text += ",\"", number(change.lsn));
  return std::string_view(text += "\"]");
}

FactValue snapshot_of(const Occasion& occasion) {
  const SnapshotPlace place = occasion.event.capture.snapshot;
  return place == SnapshotPlace::none ? FactValue() : snapshot_text(place);
}

template <std::int64_t UnitNs>
FactValue commit_time_in(const Occasion& occasion) {
  return occasion.event.commit_time_us * 1000 / UnitNs;
}

FactValue xid_of(const Occasion& occasion) {
  const std::uint32_t xid = occasion.event.capture.xid;
  return xid == 0 ? FactValue() : std::int64_t{xid};
}

FactValue lsn_of(const Occasion& occasion) {
  const CaptureFacts& change = occasion.event.capture;
  return change.snapshot == SnapshotPlace::backfill ? FactValue() : static_cast<std::int64_t>(number(change.lsn));
}

}  // namespace

Part source_block(const TableName& table, const std::string& server_name) {
  using Is = ConnectSchema::Kind;
  const auto optional = [](Is kind, const char* name, Fact fact = nullptr) {
    const ConnectSchema schema = ConnectSchema{kind}.as(name, true);
    return fact == nullptr ? Part::constant(schema, "null") : Part::of_fact(schema, fact);
  };
  ConnectSchema snapshot =
      enum_schema("true,first,first_in_data_collection,last_in_data_collection,last,false,incremental")
          .as("snapshot", true);
  snapshot.default_json = R"("false")";
  return Part::structure(
      debezium_schema(Is::structure, "connector.postgresql.Source").as("source", false),
      {Part::text("version", "detoast-" DETOAST_VERSION), Part::text("connector", "postgresql"),
       Part::text("name", server_name),
       Part::of_fact(ConnectSchema{Is::int64}.as("ts_ms", false), commit_time_in<1'000'000>),
       Part::of_fact(snapshot, snapshot_of), Part::text("db", table.database),
       optional(Is::string, "sequence", sequence_of), optional(Is::int64, "ts_us", commit_time_in<1000>),
       optional(Is::int64, "ts_ns", commit_time_in<1>), Part::text("schema", table.schema),
       Part::text("table", table.name), optional(Is::int64, "txId", xid_of), optional(Is::int64, "lsn", lsn_of),
       optional(Is::int64, "xmin"), optional(Is::string, "origin"), optional(Is::int64, "origin_lsn")});
}

FactValue transaction_id(const Occasion& occasion) {
  std::string& text = occasion.scratch = "";
  append_number(text, occasion.event.capture.xid);
  append_number(text += ':', number(occasion.event.capture.lsn));
  return std::string_view(text);
}

}  // namespace detoast::postgres
