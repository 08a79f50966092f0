#pragma once

#include <set>
#include <vector>

#include "connectors/postgres/connection.h"
#include "connectors/removal.h"
#include "processor/source.h"

namespace detoast::postgres {

/// How a capture notes that it has made a "slot" or a "publication", in the database of this connection.
std::string ledger_entry(std::string_view kind, std::string_view system_id, const Connection& connection,
                         std::string_view name);

/// `stored` is what the state knows of the source. Throws if nothing that was `made` is of this database.
std::vector<Removal> source_removals(const std::string& dsn, const std::string& slot, const std::set<std::string>& made,
                                     const Progress& stored, const StopFlag& stop);
std::vector<Removal> sink_removals(const std::string& dsn, const std::string& pipeline, const StopFlag& stop);

}  // namespace detoast::postgres
