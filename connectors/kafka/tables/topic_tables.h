#pragma once

#include <memory>

#include "connectors/kafka/tables/protobuf_nulls.h"
#include "connectors/kit/tables/table_sink.h"
#include "formats/debezium/config/debezium_config.h"
#include "formats/debezium/draft/debezium_mapping.h"
#include "formats/json/json_index.h"

namespace detoast::kafka {

/// Makes a topic's events like those of a capture, which have a schema and the source's own texts.
class TopicTables {
 public:
  /// `connector` may be null.
  TopicTables(const DebeziumMapping& mapping, const DebeziumConfig* connector, const CapturePlan& plan, TableSink& sink)
      : mapping_(mapping), connector_(connector), plan_(plan), sink_(sink) {}

  /// Has the types worked out again, as the sink's columns may have changed.
  void forget() { tables_.clear(); }

  /// `typed` lives until the next call. Returns false if the event is a delete or a truncate of a table that the sink
  /// lacks. Throws ErrorKind::input for a value that cannot be read.
  bool convert(const Event& event, const InputRecord& record, const QualifiedName& name, Event& typed);

 private:
  struct Table {
    TableIdentity identity;
    TableSchema schema;
    /// Null for a column that is left out.
    std::vector<std::unique_ptr<ColumnDecoder>> decoders;
    /// For a schema that has only the key: where each column stands in an event's key.
    std::vector<std::size_t> key_parts;
    std::optional<ProtobufNulls> protobuf_nulls;
  };

  std::unique_ptr<Table> make_table(const Event& event, const InputRecord& record, const QualifiedName& name);
  std::vector<std::string> find_key(const Event& event, const TableDescription* own, Table& table) const;
  std::string_view decode(const Table& table, std::size_t column, std::string_view json);

  const DebeziumMapping& mapping_;
  const DebeziumConfig* connector_;
  const CapturePlan& plan_;
  TableSink& sink_;
  /// By all that decides an event's schema.
  StringMap<std::unique_ptr<Table>> tables_;
  /// The fields of each table's last row, for a delete whose key has no schema.
  StringMap<std::vector<ConnectSchema>> last_fields_;
  std::string signature_;
  JsonIndex key_index_;
  Arena arena_;
};

}  // namespace detoast::kafka
