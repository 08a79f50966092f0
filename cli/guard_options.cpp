#include "cli/guard_options.h"

#include <nlohmann/json.hpp>

#include "connectors/kit/options/pipeline_settings.h"
#include "processor/base/log.h"
#include "processor/base/report.h"

namespace detoast::cli {

sql::Selection selection_of(const Arguments& arguments) {
  return {arguments.texts("table"), ColumnRules("--columns", arguments.texts("columns")),
          Markers(arguments.text("marker"))};
}

sql::DialectOptions dialect_options(const Arguments& arguments) {
  constexpr std::chrono::seconds catalog_timeout{30};
  return {arguments.has("lock-timeout") ? arguments.duration("lock-timeout") : catalog_timeout, stop_on_signals()};
}

void log_warnings(const std::vector<sql::Warning>& warnings) {
  for (const sql::Warning& warning : warnings) log::warn(warning.text());
}

void print_json(nlohmann::ordered_json report, const std::vector<sql::Warning>& warnings) {
  const auto or_null = [](const std::string& text) { return text.empty() ? Json() : Json(text); };
  Json& list = report["warnings"] = Json::array();
  for (const sql::Warning& warning : warnings) {
    list.push_back({{"table", or_null(warning.table)},
                    {"column", or_null(warning.column)},
                    {"problem", warning.problem},
                    {"remedy", warning.remedy}});
  }
  print(report.dump(2, ' ', false, Json::error_handler_t::replace) + '\n');
}

}  // namespace detoast::cli
