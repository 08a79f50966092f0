#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "connectors/postgres/client/lazy_connection.h"
#include "connectors/postgres/lookup/lookup_query.h"
#include "processor/model/lookup.h"

namespace detoast::postgres {

/// Throws ErrorKind::usage if there is a `connector`, and it reads another database.
void check_database(const Connection& connection, const DebeziumConfig* connector);

/// Looks values up in the source database. It connects when first needed, and again after an outage.
class SourceLookup final : public Lookup {
 public:
  /// If `publication` is not empty, only the rows and columns that it publishes are read.
  /// No value shows more than the `connector`, if there is one, would have sent.
  SourceLookup(std::shared_ptr<LazyConnection> connection, std::string publication, const StopFlag& stop,
               std::shared_ptr<const DebeziumConfig> connector)
      : connection_(std::move(connection)),
        publication_(std::move(publication)),
        stop_(stop),
        connector_(std::move(connector)) {}

  void fetch(std::span<LookupRequest> requests, Arena& arena, std::size_t budget_bytes) override;

 private:
  const LookupTarget* target_of(const TableName& name);
  void ask(const LookupTarget& target, std::vector<LookupRequest*>& pending, Arena& arena, std::size_t budget_bytes);
  void fetch_rows(const LookupTarget& target, std::vector<LookupRequest*> pending, Arena& arena,
                  std::size_t budget_bytes);

  std::shared_ptr<LazyConnection> connection_;
  std::string publication_;
  const StopFlag& stop_;
  std::shared_ptr<const DebeziumConfig> connector_;
  Types types_;
  std::map<std::string, LookupTarget, std::less<>> targets_;
  /// How many rows to ask for at once. It follows the size of the rows.
  std::size_t max_rows_ = 1024;
  /// The last transaction that was waited for in vain; its other events get one try each.
  std::optional<std::uint32_t> unseen_xid_;
  bool warned_ = false;
};

}  // namespace detoast::postgres
