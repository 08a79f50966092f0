#pragma once

// What a source says of the tables that match a pattern, and that it cannot capture.

#include <optional>
#include <string>

#include "detoast/error.h"
#include "processor/base/codes.h"
#include "processor/base/problems.h"

namespace detoast {

inline void report_left_out(const std::string& table_label, const Error& why) {
  problems::report(codes::table_left_out, table_label, table_label + " is left out: " + why.what());
}

/// `why_not` is about one of the tables. `connector_lists` names the settings that have chosen them, if any have.
inline Error no_table_error(const std::optional<Error>& why_not, const char* connector_lists) {
  if (why_not) return {ErrorKind::usage, "every table is left out: " + why_not->cause(), why_not->fix()};
  return {ErrorKind::usage, "every table is left out",
          connector_lists != nullptr ? std::string("Check the connector's ") + connector_lists
                                     : "Check --table and --exclude-table"};
}

}  // namespace detoast
