#pragma once

#include <map>
#include <tuple>

#include "formats/debezium/encode/event_drafts.h"
#include "formats/debezium/encode/record_writer.h"

namespace detoast {

/// Writes the messages of one table that an outbox router takes. Rows share a draft if they have the same route and
/// the same schema, so later transforms and the converters see the topic that the row has chosen.
class OutboxWriter {
 public:
  /// The converters must outlive it.
  OutboxWriter(const OutboxColumns& columns, const Converters& converters)
      : columns_(columns), converters_(&converters) {}

  /// Returns false if the event makes no message. Throws ErrorKind::input for a row that cannot be routed.
  bool write(const TableShape& shape, Occasion occasion, RecordBuffer& buffer, Record& record);

 private:
  /// The operation's letter, whether transactions are marked, and the parts of OutboxRow.
  using Kind = std::tuple<char, bool, std::string, bool, std::string>;

  OutboxRow read_row(Occasion& occasion);
  const RecordWriter& writer_for(const TableShape& shape, const Event& event, const OutboxRow& row);
  void add_placement(const Event& event, Record& record);

  OutboxColumns columns_;
  const Converters* converters_;
  std::map<Kind, RecordWriter> writers_;
  std::string payload_;
  Arena texts_;
};

}  // namespace detoast
