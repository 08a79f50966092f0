#pragma once

#include "connectors/kit/verify/source_rows.h"
#include "processor/base/stop_flag.h"

namespace detoast::postgres {

/// As SourceType::open_rows. It only reads.
std::unique_ptr<SourceRows> open_rows(const std::string& dsn, const StopFlag& stop);

}  // namespace detoast::postgres
