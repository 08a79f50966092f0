#include "connectors/postgres/capture/options.h"

#include <algorithm>

#include "connectors/postgres/capture/preflight.h"

namespace detoast::postgres {

CaptureOptions CaptureOptions::from(const Arguments& arguments, const CaptureSettings& settings) {
  const SnapshotSettings& snapshot = settings.snapshot;
  CaptureOptions options{.settings = &settings,
                         .dsn = arguments.text("source"),
                         .tables = arguments.has("table") ? arguments.texts("table") : Names{"*.*"},
                         .excluded_tables = arguments.texts("exclude-table"),
                         .slot = arguments.text("slot"),
                         .publication = arguments.text("publication"),
                         .accept_gap = arguments.has("accept-gap"),
                         .exit_at_end = arguments.has("exit-at-end") || snapshot.is_all,
                         .is_standby = arguments.has("standby")};
  options.reads_tables =
      snapshot.mode != SnapshotSettings::Mode::never || snapshot.is_silent_on_takeover || !arguments.has("no-lookup");
  check_names(options.slot, options.publication);
  return options;
}

bool CaptureOptions::reads_column(const CatalogTable& table, const std::string& column) const {
  const ColumnShaping& shaping = settings->events.columns;
  const auto names_it = [&](const ColumnMatcher& choice) { return choice.matches(table.label(), column); };
  return std::ranges::none_of(shaping.excluded, names_it) || std::ranges::any_of(shaping.message_key, names_it) ||
         std::ranges::count(table.row_key(), column) + std::ranges::count(table.primary_key, column) > 0;
}

}  // namespace detoast::postgres
