#pragma once

#include "connectors/postgres/events/event_format.h"
#include "connectors/postgres/values/debezium_values.h"
#include "processor/debezium/markers.h"

namespace detoast::postgres {

struct EventOptions {
  /// The events' `source.name`.
  std::string connector;
  Markers markers;
  ValueModes modes;
};

/// Appends a column's value, null or marker. A value that does not fit its schema throws an error that names the
/// column.
void append_column_json(std::string& out, const TableLayout& layout, std::size_t column,
                        const pgoutput::TupleValue& value, const EventOptions& options);
/// Appends the text of `source.sequence`, with this for each of its quotes.
void append_sequence(std::string& out, const RowChange& change, std::string_view quote);

/// Writes what Connect's JsonConverter does.
class JsonFormat final : public EventFormat {
 public:
  explicit JsonFormat(EventOptions options);

  void write_key(std::string& out, const TableLayout& layout, RowValues row) override;
  void write_envelope(std::string& out, const Envelope& envelope) override;

 private:
  /// The texts that are the same for every row of a layout.
  struct Prepared;

  Prepared& prepare(const TableLayout& layout) const;
  void append_row(std::string& out, const Prepared& prepared, const Envelope& envelope, const RowValues* row) const;

  EventOptions options_;
  std::string source_start_;
};

}  // namespace detoast::postgres
