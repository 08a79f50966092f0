#pragma once

#include "connectors/kit/source_type.h"
#include "connectors/postgres/client/catalog.h"

namespace detoast::postgres {

/// The source's tables that are fit to be captured, and what they say about Debezium's message keys.
class CheckedTables final : public CheckedSource {
 public:
  /// The options must outlive this.
  explicit CheckedTables(const DecoderOptions& options) : options_(options) {}

  void add(CatalogTable table, PlannedTable planned);
  void give_definitions(std::shared_ptr<SourceDefinitions> definitions) { plan_.definitions = std::move(definitions); }
  const std::vector<CatalogTable>& tables() const { return tables_; }
  /// Compares them with the connector's keys, and with the options that name columns.
  void compare_with_options(Findings& findings) const;

  const CapturePlan& plan() const override { return plan_; }
  bool check_message_key(const std::string& subject, const std::string& table, std::string_view key_columns,
                         bool is_declared, Findings& findings) const override;

 private:
  const DecoderOptions& options_;
  std::vector<CatalogTable> tables_;
  CapturePlan plan_;
};

}  // namespace detoast::postgres
