#include "connectors/postgres/values/source_block.h"

#include <fmt/core.h>

#include "connectors/postgres/values/type_schemas.h"
#include "formats/debezium/encode/avro_unions.h"
#include "formats/debezium/encode/json_numbers.h"
#include "formats/json/json_text.h"

namespace detoast::postgres {
namespace {

/// Appends the text of `source.sequence`, with this for each of its quotes.
void append_sequence(std::string& out, const CaptureFacts& change, std::string_view quote) {
  if (change.previous_end == Lsn{}) {
    out += "[null";
  } else {
    append_number(out.append("[").append(quote), number(change.previous_end));
    out += quote;
  }
  append_number(out.append(",").append(quote), number(change.lsn));
  out.append(quote) += ']';
}

class PostgresSourceBlock final : public SourceBlock {
 public:
  PostgresSourceBlock(const TableIdentity& table, const std::string& server_name)
      : table_(table),
        server_name_(server_name),
        start_(fmt::format(R"({{"version":"detoast-{}","connector":"postgresql","name":{},"ts_ms":)", DETOAST_VERSION,
                           json_string(server_name))),
        database_(fmt::format(R"(","db":{},"sequence":")", json_string(table.database))),
        names_(fmt::format(R"(,"schema":{},"table":{},"txId":)", json_string(table.schema), json_string(table.name))) {}

  void append_json(std::string& out, const Event& event) const override {
    const CaptureFacts& change = event.capture;
    append_number(out.append(start_), event.commit_time_us / 1000);
    out.append(R"(,"snapshot":")").append(snapshot_text(change.snapshot)).append(database_);
    append_sequence(out, change, R"(\")");
    append_fine_times(out += '"', event.commit_time_us * 1000);
    out += names_;
    if (change.snapshot == SnapshotPlace::backfill) {
      out += R"(null,"lsn":null)";
    } else {
      append_number(out, change.xid);
      append_number(out.append(R"(,"lsn":)"), number(change.lsn));
    }
    out += R"(,"xmin":null,"origin":null,"origin_lsn":null})";
  }

  void append_avro(std::string& out, const Event& event) const override {
    using avro::put_bytes;
    const CaptureFacts& change = event.capture;
    const bool is_backfill = change.snapshot == SnapshotPlace::backfill;
    put_bytes(out, "detoast-" DETOAST_VERSION);
    put_bytes(out, "postgresql");
    put_bytes(out, server_name_);
    avro::put_long(out, event.commit_time_us / 1000);
    // It has a default, so its value comes first.
    avro::put_long(out, 0);
    put_bytes(out, snapshot_text(change.snapshot));
    put_bytes(out, table_.database);
    sequence_.clear();
    append_sequence(sequence_, change, "\"");
    put_bytes(out += present_branch, sequence_);
    put_optional(out, event.commit_time_us);
    put_optional(out, event.commit_time_us * 1000);
    put_bytes(out, table_.schema);
    put_bytes(out, table_.name);
    put_optional(out, is_backfill ? std::nullopt : std::optional<std::int64_t>(change.xid));
    put_optional(out, is_backfill ? std::nullopt : std::optional<std::int64_t>(number(change.lsn)));
    // xmin, origin and origin_lsn.
    out.append(3, absent_branch);
  }

 private:
  const TableIdentity& table_;
  std::string server_name_;
  /// The parts of the JSON that are the same for every event.
  std::string start_, database_, names_;
  mutable std::string sequence_;
};

}  // namespace

ConnectSchema source_block_schema() {
  using Is = ConnectSchema::Kind;
  const auto required = [](Is kind, const char* name) { return ConnectSchema{kind}.as(name, false); };
  const auto optional = [](Is kind, const char* name) { return ConnectSchema{kind}.as(name, true); };
  ConnectSchema snapshot =
      enum_schema("true,first,first_in_data_collection,last_in_data_collection,last,false,incremental")
          .as("snapshot", true);
  snapshot.default_json = R"("false")";
  ConnectSchema source = debezium_schema(Is::structure, "connector.postgresql.Source").as("source", false);
  source.parts = {required(Is::string, "version"),
                  required(Is::string, "connector"),
                  required(Is::string, "name"),
                  required(Is::int64, "ts_ms"),
                  snapshot,
                  required(Is::string, "db"),
                  optional(Is::string, "sequence"),
                  optional(Is::int64, "ts_us"),
                  optional(Is::int64, "ts_ns"),
                  required(Is::string, "schema"),
                  required(Is::string, "table"),
                  optional(Is::int64, "txId"),
                  optional(Is::int64, "lsn"),
                  optional(Is::int64, "xmin"),
                  optional(Is::string, "origin"),
                  optional(Is::int64, "origin_lsn")};
  return source;
}

std::unique_ptr<SourceBlock> make_source_block(const TableIdentity& table, const std::string& server_name) {
  return std::make_unique<PostgresSourceBlock>(table, server_name);
}

}  // namespace detoast::postgres
