#pragma once

#include "connectors/kit/source_type.h"

namespace detoast::mysql {

/// As SourceType::open_database.
std::unique_ptr<SourceDatabase> open_database(const std::string& url, const DecoderOptions& options,
                                              const StopFlag& stop);

}  // namespace detoast::mysql
