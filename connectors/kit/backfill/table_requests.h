#pragma once

// What a backfill request does to one table. Whoever asked is no longer there to be told, so what cannot be carried out
// is a warning.

#include <functional>

#include "connectors/kit/backfill/backfilled_table.h"
#include "processor/model/requests.h"

namespace detoast {

/// What only the source knows of a table that a request names, and can do with it.
struct RequestedTable {
  bool exists = false;
  /// It exists, and has a key by which it can be read in chunks.
  bool can_scan = false;
  bool is_in_table_sink = false;
  /// False if the source withholds none of its values.
  bool needs_state = true;
  /// Has a table sink get all its rows again, under an order of table_notes.h.
  std::function<void(std::string order)> read_again;
  /// As Backfill::signature has it.
  std::function<std::string()> key_signature;
  /// The keys that one JSON object of a request stands for. Throws ErrorKind::input if it is unfit.
  std::function<std::vector<std::string>(const std::string& json)> parse_keys;
};

void start_backfill(const BackfillRequest& request, const RequestedTable& found, BackfilledTable& table);
/// `was_parked` says that the backfill was to bring the changes that were skipped meanwhile.
void cancel_backfill(BackfilledTable& table, bool was_parked);
/// Says that its scan begins or goes on, if it has one.
void announce_backfill(const BackfilledTable& table);

}  // namespace detoast
