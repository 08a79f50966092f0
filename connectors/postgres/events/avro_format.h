#pragma once

#include "connectors/postgres/events/json_format.h"
#include "connectors/registry/registry.h"

namespace detoast::postgres {

/// Writes Avro with Confluent's framing. Each schema is registered under its topic's subject before its first record.
class AvroFormat final : public EventFormat {
 public:
  AvroFormat(EventOptions options, registry::Registry& registry);

  void write_key(std::string& out, const TableLayout& layout, RowValues row) override;
  void write_envelope(std::string& out, const Envelope& envelope) override;

 private:
  /// What is the same for every row of a layout.
  struct Prepared;

  Prepared& prepare(const TableLayout& layout) const;
  void append_value(std::string& out, const TableLayout& layout, std::size_t column, const pgoutput::TupleValue& value,
                    const avro::Node& type);
  void append_row(std::string& out, const Prepared& prepared, const Envelope& envelope, const RowValues* row,
                  const avro::Node& type);
  void append_source(std::string& out, const Envelope& envelope);

  EventOptions options_;
  registry::Registry& registry_;
  std::string scratch_;
};

}  // namespace detoast::postgres
