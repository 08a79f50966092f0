#pragma once

// The keys of a table that is being read: in conditions, where their values are parameters, and as users give them.

#include <set>
#include <string>

#include "connectors/kit/backfill/backfill.h"
#include "connectors/kit/sink_keys.h"
#include "connectors/postgres/capture/table_scan.h"
#include "connectors/postgres/client/key_sql.h"

namespace detoast::postgres {

/// Compares in the order of the key's index. It appends `key` to the parameters.
std::string compare_key(const TableScan& scan, KeyRange range, const Names& key, Names& parameters);
/// It must be the only condition with parameters, which it sets.
std::string has_one_of(const TableScan& scan, const Backfill::Keys& keys, Names& parameters);

/// Those of a sink's keys that the table has no row for, as events would have them. It must run in a transaction. A key
/// that is no value of its columns' types is left out, with a warning.
Backfill::Keys find_absent(Connection& connection, const TableScan& scan, std::span<const PlainKey> keys);

/// The key, as events have it, that a user gave as JSON. Throws ErrorKind::input if it is no key of this table.
/// A decimal such as "1234" is base64 too, and so stands for two.
std::set<std::string> parse_keys(Connection& connection, const TableScan& scan, const std::string& json);

}  // namespace detoast::postgres
