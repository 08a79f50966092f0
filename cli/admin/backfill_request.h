#pragma once

#include "processor/model/requests.h"

namespace detoast::cli {

/// Throws ErrorKind::usage unless the request's keys are few enough, are JSON objects, and are of one table.
void check_keys(const BackfillRequest& request);

}  // namespace detoast::cli
