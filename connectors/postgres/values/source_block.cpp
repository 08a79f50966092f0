#include "connectors/postgres/values/source_block.h"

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
  return source_block_of(
      "postgresql", server_name, table.database, sequence_of,
      {Part::text("schema", table.schema), Part::text("table", table.name), optional_fact(Is::int64, "txId", xid_of),
       optional_fact(Is::int64, "lsn", lsn_of), optional_fact(Is::int64, "xmin"), optional_fact(Is::string, "origin"),
       optional_fact(Is::int64, "origin_lsn")});
}

FactValue transaction_id(const Occasion& occasion) {
  std::string& text = occasion.scratch = "";
  append_number(text, occasion.event.capture.xid);
  append_number(text += ':', number(occasion.event.capture.lsn));
  return std::string_view(text);
}

}  // namespace detoast::postgres
