#pragma once

// What the commands that read Debezium's topics share.

#include <memory>
#include <optional>

#include "connectors/kit/options/arguments.h"
#include "formats/debezium/decode/table_rules.h"

namespace detoast {

inline constexpr Option connector_option{"connector", "FILE",
                                         "the Debezium connector's configuration: JSON or properties"};
inline constexpr Option row_key_option{"key", "TABLE:COL,...", "what identifies a row, where the message key does not",
                                       nullptr, Option::Count::repeated};
inline constexpr Option null_is_unchanged_option{
    "null-is-unchanged", "[TABLE:]COL", "count this column's nulls as markers", nullptr, Option::Count::repeated};

ConnectorSettings read_connector_file(const Arguments& arguments);
/// Null without --connector.
std::shared_ptr<const DebeziumConfig> read_connector(const Arguments& arguments);
/// The connector's, if there is one, and otherwise those of --marker. Throws if the two differ.
Markers markers_of(const Arguments& arguments, const DebeziumConfig* connector);
DecoderOptions decoder_options(const Arguments& arguments, std::shared_ptr<const DebeziumConfig> connector);

/// For input that has message keys. Throws for a --key without a table, and for Avro without --schema-registry.
void check_topic_options(const Arguments& arguments, const DecoderOptions& options);

/// The connector's caveats, and one for each of its settings that detoast does not know.
std::vector<Caveat> caveats_of(const DebeziumConfig& connector);

}  // namespace detoast
