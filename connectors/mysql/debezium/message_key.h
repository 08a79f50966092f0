#pragma once

#include "connectors/kit/topic_sources.h"
#include "connectors/mysql/catalog/table_definition.h"

namespace detoast::mysql {

/// Whether the fields of a message key, or the columns of --key, are one row's for as long as it lives.
KeyVerdict judge_key(const TableDefinition& table, const std::string& label, std::vector<std::string> key,
                     bool is_declared);

/// Throws ErrorKind::usage for a setting of the server under which Debezium's topics lack changes.
void check_fit_for_debezium(const Server& server);

}  // namespace detoast::mysql
