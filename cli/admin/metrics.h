#pragma once

#include "cli/admin/condition.h"

namespace detoast::cli {

/// In Prometheus's text format. What is unknown, or does not apply, has no sample.
std::string metrics_text(const Condition& condition);

}  // namespace detoast::cli
