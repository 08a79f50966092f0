#include "connectors/postgres/capture/options.h"

#include <algorithm>

#include "connectors/postgres/capture/preflight.h"
#include "connectors/postgres/client/definitions.h"

namespace detoast::postgres {

CaptureOptions CaptureOptions::from(const Arguments& arguments, const CaptureSettings& settings) {
  const SnapshotSettings& snapshot = settings.snapshot;
  CaptureOptions options{.settings = &settings,
                         .dsn = arguments.text("source"),
                         .choice = TableChoice::of(arguments, settings),
                         .slot = arguments.text("slot"),
                         .publication = arguments.text("publication"),
                         .accept_gap = arguments.has("accept-gap"),
                         .exit_at_end = arguments.has("exit-at-end") || snapshot.is_all,
                         .is_standby = arguments.has("standby")};
  options.reads_tables =
      snapshot.mode != SnapshotSettings::Mode::never || snapshot.is_silent_on_takeover || !arguments.has("no-lookup");
  options.keeps_copy = settings.is_for_tables;
  options.follows_renames = arguments.text("schema-changes") == "all";
  options.failover_slot = static_cast<FailoverSlot>(arguments.choice("failover-slot", {"new", "convert", "never"}));
  check_names(options.slot, options.publication);
  return options;
}

// What a lagging standby has would pass for the table as it is now.
Connection CaptureOptions::connect(Connection::Mode mode, const StopFlag& stop) const {
  Connection connection(dsn, mode, stop);
  if (!server_start.empty() && connection.server_start() != server_start)
    throw ServerError("the address of the source leads to another server now, or that has restarted", {});
  connection.read_any_bytes();
  return connection;
}

Connection CaptureOptions::connect_for_questions(const StopFlag& stop) const {
  Connection connection(dsn, Connection::Mode::sql, stop);
  if (connection.is_standby() && !reads_standby) throw standby_error("and the slot is on the primary");
  connection.read_any_bytes();
  return connection;
}

std::shared_ptr<SourceDefinitions> CaptureOptions::open_definitions(const StopFlag& stop) const {
  const auto is_hidden = [&rules = settings->events.columns](const std::string& table, const std::string& column) {
    return rules.hides(table, column);
  };
  return std::make_shared<Definitions>([options = *this, &stop] { return options.connect_for_questions(stop); },
                                       is_hidden);
}

bool CaptureOptions::can_scan(const CatalogTable& table) const {
  return !table.row_key().empty() && !(keeps_copy && table.has_deferrable_row_key());
}

bool CaptureOptions::reads_column(const CatalogTable& table, const std::string& column) const {
  return settings->events.columns.is_read(table.label(), column) ||
         std::ranges::count(table.row_key(), column) + std::ranges::count(table.primary_key, column) > 0;
}

}  // namespace detoast::postgres
