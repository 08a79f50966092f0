#include "connectors/postgres/capture/options.h"

#include <algorithm>

#include "connectors/postgres/capture/preflight.h"
#include "connectors/postgres/client/definitions.h"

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
  options.keeps_copy = settings.is_for_tables;
  options.follows_renames = arguments.text("schema-changes") == "all";
  check_names(options.slot, options.publication);
  return options;
}

// A table sink judges each text by itself.
Connection CaptureOptions::connect(Connection::Mode mode, const StopFlag& stop) const {
  Connection connection(dsn, mode, stop);
  if (keeps_copy) connection.take_any_bytes();
  return connection;
}

std::shared_ptr<SourceDefinitions> CaptureOptions::open_definitions(const StopFlag& stop) const {
  const auto is_hidden = [&rules = settings->events.columns](const std::string& table, const std::string& column) {
    return rules.hides(table, column);
  };
  return std::make_shared<Definitions>(dsn, stop, is_hidden);
}

bool CaptureOptions::can_scan(const CatalogTable& table) const {
  return !table.row_key().empty() && !(keeps_copy && table.has_deferrable_row_key());
}

bool CaptureOptions::reads_column(const CatalogTable& table, const std::string& column) const {
  const ColumnShaping& shaping = settings->events.columns;
  const auto names_it = [&](const ColumnMatcher& choice) { return choice.matches(table.label(), column); };
  return std::ranges::none_of(shaping.excluded, names_it) || std::ranges::any_of(shaping.message_key, names_it) ||
         std::ranges::count(table.row_key(), column) + std::ranges::count(table.primary_key, column) > 0;
}

}  // namespace detoast::postgres
