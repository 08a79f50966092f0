#pragma once

#include "formats/debezium/encode/json_format.h"
#include "formats/registry/registry.h"

namespace detoast {

/// Writes Avro with Confluent's framing. Each schema is registered under its topic's subject before its first record.
class AvroFormat final : public EventFormat {
 public:
  AvroFormat(EventOptions options, registry::Registry& registry);

  void write_key(std::string& out, const TableSchema& table, RowValues row) override;
  void write_envelope(std::string& out, const Envelope& envelope) override;

 private:
  /// What is the same for every row of a table.
  struct Prepared;

  Prepared& prepare(const TableSchema& table) const;
  void append_value(std::string& out, const TableSchema& table, std::size_t column, const Cell& cell,
                    const avro::Node& type);
  void append_row(std::string& out, const Prepared& prepared, const Envelope& envelope, const RowValues* row,
                  const avro::Node& type);

  EventOptions options_;
  registry::Registry& registry_;
  std::string scratch_;
  Arena values_;
};

}  // namespace detoast
