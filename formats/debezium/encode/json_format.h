#pragma once

#include "formats/debezium/encode/event_format.h"
#include "formats/debezium/encode/event_options.h"

namespace detoast {

/// Appends a column's value, null or marker. A value that does not fit its schema throws an error that names the
/// column.
void append_column_json(std::string& out, const TableSchema& table, std::size_t column, const Cell& cell,
                        const EventOptions& options);

/// Writes what Connect's JsonConverter does.
class JsonFormat final : public EventFormat {
 public:
  explicit JsonFormat(EventOptions options);

  void write_key(std::string& out, const TableSchema& table, RowValues row) override;
  void write_envelope(std::string& out, const Envelope& envelope) override;

 private:
  /// The texts that are the same for every row of a table.
  struct Prepared;

  Prepared& prepare(const TableSchema& table) const;
  void append_row(std::string& out, const Prepared& prepared, const Envelope& envelope, const RowValues* row) const;

  EventOptions options_;
};

}  // namespace detoast
