#pragma once

#include <chrono>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "connectors/postgres/client/catalog.h"
#include "connectors/postgres/client/types.h"
#include "formats/debezium/config/shown_part.h"
#include "processor/model/lookup.h"

namespace detoast::postgres {

/// A table as a lookup sees it.
struct LookupTarget {
  CatalogTable table;
  std::string row_filter;
  /// The types of the columns that may be read.
  std::map<std::string, Type, std::less<>> types;
  std::chrono::steady_clock::time_point read_at;
  const DebeziumConfig* connector = nullptr;
};

/// One statement that reads the wanted values of many rows, together with its own snapshot and the WAL position.
class LookupQuery {
 public:
  /// Takes on the requests that it can ask for: those with a key that can be decoded, and
  /// a wanted column that the table still has.
  LookupQuery(const LookupTarget& target, std::span<LookupRequest* const> requests);

  /// The result has one row for each, in this order.
  const std::vector<LookupRequest*>& requests() const { return requests_; }
  std::string sql(std::string_view log_end_sql) const;
  std::vector<std::string> parameters() const;

  /// True if the row was read in a snapshot that includes the request's transaction.
  static bool saw(const Result& row, const LookupRequest& request);
  /// Sets the values of the request's event. Returns false if the table is no longer as `target` describes it.
  bool answer(const Result& row, LookupRequest& request, Arena& arena) const;

 private:
  bool is_readable(const Cell& cell, const Event& event) const;
  ShownPart shown_part(const Cell& cell) const;
  std::optional<std::string> key_text_of(const Event& event, const std::string& name) const;
  bool add_key(const Event& event);

  const LookupTarget& target_;
  std::vector<LookupRequest*> requests_;
  Names key_names_;
  /// What the connector shows of each column that has been asked about.
  mutable std::map<std::string_view, ShownPart> shown_;
  /// For each key column, its value in each request.
  std::vector<Names> keys_;
  Names columns_;
};

}  // namespace detoast::postgres
