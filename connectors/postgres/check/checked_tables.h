#pragma once

#include "connectors/kit/source_type.h"
#include "connectors/postgres/client/membership.h"

namespace detoast::postgres {

/// The source's tables that are fit to be captured, and what they say about Debezium's message keys.
class CheckedTables final : public CheckedSource {
 public:
  /// The options must outlive this.
  explicit CheckedTables(const DecoderOptions& options) : options_(options) {}

  void add(PublishedTable table, PlannedTable planned);
  void name_pipeline(std::string pipeline) { plan_.pipeline = std::move(pipeline); }
  void give_definitions(std::shared_ptr<SourceDefinitions> definitions) { plan_.definitions = std::move(definitions); }
  const std::vector<PublishedTable>& tables() const { return tables_; }
  /// Compares them with the connector's keys, and with the options that name columns.
  void compare_with_options(Findings& findings) const;

  const CapturePlan& plan() const override { return plan_; }
  bool check_message_key(const std::string& subject, const std::string& table, std::string_view key_columns,
                         bool is_declared, Findings& findings) const override;

 private:
  const DecoderOptions& options_;
  std::vector<PublishedTable> tables_;
  CapturePlan plan_;
};

}  // namespace detoast::postgres
