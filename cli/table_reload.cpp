#include "cli/table_reload.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "connectors/kit/options/capture_options.h"
#include "connectors/kit/options/debezium_options.h"
#include "connectors/kit/options/outbox_options.h"
#include "processor/base/joined.h"
#include "processor/base/log.h"

namespace detoast::cli {
namespace {

bool can_be_read_again(const Arguments& arguments, const char* option) {
  std::error_code error;
  return !arguments.has(option) || std::filesystem::is_regular_file(arguments.text(option), error);
}

ConnectorSettings connector_of(const Arguments& arguments) {
  return arguments.has("connector") && can_be_read_again(arguments, "connector") ? read_connector_file(arguments)
                                                                                 : ConnectorSettings();
}

}  // namespace

TableReload::TableReload(const Arguments& given) : given_(given), connector_(connector_of(given)) {}

std::optional<TableChoice> TableReload::read() try {
  for (const char* option : {"config", "connector"}) {
    if (!can_be_read_again(given_, option))
      throw Error(ErrorKind::usage, fmt::format("--{} is gone, or is no plain file", option));
  }
  const Arguments now = given_.read_again();
  if (!now.has("connector") && !now.has("table") && default_outbox_table(now).empty())
    throw Error(ErrorKind::usage, "no table is named any more");
  std::set<std::string> changed = given_.differences(now);
  ConnectorSettings unlike;
  std::ranges::set_symmetric_difference(connector_, connector_of(now), std::inserter(unlike, unlike.end()));
  for (const auto& [name, value] : unlike) changed.insert(name);
  const std::size_t of_tables = std::erase_if(changed, [](const std::string& name) {
    return name == "table" || name == "exclude-table" || TableChoice::has_setting(name);
  });
  if (!changed.empty()) {
    throw Error(ErrorKind::usage,
                fmt::format("it also changes {}, and only the tables can be reloaded", joined(changed, ", ")),
                "Restart detoast");
  }
  has_changed_ |= of_tables > 0;
  if (has_changed_) {
    const CaptureSettings settings = capture_settings(now);
    return TableChoice::of(completed_by(settings, now), settings);
  }
  log::info("the configuration is as it was");
  return std::nullopt;
} catch (const Error& error) {
  log::warn(fmt::format("the configuration is not reloaded: {}", error.what()), log::Fields::of(error));
  return std::nullopt;
}

}  // namespace detoast::cli
