#pragma once

#include <string>

#include "connectors/kit/topic_sources.h"
#include "connectors/postgres/client/catalog.h"
#include "formats/debezium/config/debezium_config.h"
#include "processor/model/event.h"

namespace detoast::postgres {

/// Whether the fields of a message key, or the columns of --key, are one row's for as long as it lives. Postgres
/// reports a change of a key only if it is the replica identity, so any other key can pass from row to row unseen.
KeyVerdict judge_key(const CatalogTable& table, const Names& key, bool is_declared);

/// The columns that the connector makes the table's message key of.
Names message_key(const CatalogTable& table, const DebeziumConfig& connector);
}  // namespace detoast::postgres
