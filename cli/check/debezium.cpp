// What the connector's settings say about a Debezium topic, and what nothing does.

#include <fmt/core.h>

#include <algorithm>

#include "cli/check/checks.h"
#include "connectors/kit/options/debezium_options.h"

namespace detoast::cli {
namespace {

bool lacks_lsn(const Transforms& transforms) {
  const auto is_lsn = [](const auto& added) {
    return added.second == "lsn" || added.second == "source_lsn" || added.second == "pos" ||
           added.second == "source_pos";
  };
  return transforms.flattens && std::ranges::none_of(transforms.added_fields, is_lsn) &&
         std::ranges::none_of(transforms.added_headers, is_lsn);
}

}  // namespace

std::shared_ptr<const DebeziumConfig> check_connector(const Arguments& arguments, Findings& findings) {
  std::shared_ptr<const DebeziumConfig> connector;
  if (!arguments.has("connector")) return connector;
  findings.attempt("connector", "detoast has a rule for each setting that bears on values", [&] {
    const std::shared_ptr<const DebeziumConfig> read = read_connector(arguments);
    markers_of(arguments, read.get());
    connector = read;
  });
  for (Caveat& caveat : connector ? caveats_of(*connector) : std::vector<Caveat>())
    findings.warn("connector", std::move(caveat.problem), std::move(caveat.fix));
  return connector;
}

// The limits of docs/debezium.md, in its order.
void report_limits(const DecoderOptions& options, bool has_source, Findings& findings) {
  const auto unknown = [&](const char* text, const char* fix) { findings.unknown("limits", text, fix); };
  if (!options.connector)
    unknown("whether the connector masks or cuts columns, or has other transforms",
            "Give --connector FILE, also to relay");
  if (!has_source) {
    unknown("whether each message key is one row's", "Give --source DSN, also to relay");
    unknown("whether a column has a type with no marker, or is rewritten by a schema change",
            "Give --source DSN, also to relay");
  }
  unknown("whether Debezium skips changes, as after it has lost its slot or its offsets",
          "Run detoast state forget if it does");
  if (!options.keys.empty())
    unknown("whether an update changes the message key of a table of --key", "Make sure that none does");
  if (options.connector && lacks_lsn(options.connector->transforms))
    unknown("whether flattened rows without an lsn come twice", "Have lsn in the transform's add.fields");
  if (options.connector && !options.connector->masks.empty())
    unknown("whether older records were masked with other settings",
            "Let relay catch up before a mask or its salt changes");
  unknown("whether a schema change was under way at a table's first record, or the table has been dropped since",
          "Run detoast state forget if so");
  unknown("whether a record will be too damaged to show its key, or a key's encoding will change twice unread",
          "Run detoast state forget if so");
  unknown("whether the connector's clock is behind the database's during a snapshot", "Synchronise the clocks");
  unknown("whether real data will equal the marker", "Choose an unavailable.value.placeholder that cannot occur");
}

}  // namespace detoast::cli
