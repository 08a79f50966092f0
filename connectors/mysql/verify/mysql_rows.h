#pragma once

#include <memory>

#include "connectors/kit/verify/source_rows.h"

namespace detoast::mysql {

/// As SourceType::open_rows.
std::unique_ptr<SourceRows> open_rows(const std::string& url, const StopFlag& stop);

}  // namespace detoast::mysql
