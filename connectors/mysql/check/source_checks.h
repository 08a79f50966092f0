#pragma once

#include "connectors/kit/source_type.h"

namespace detoast::mysql {

/// As SourceType::check.
std::unique_ptr<CheckedSource> check_source(const Arguments& arguments, const DecoderOptions& options,
                                            const CaptureSettings& settings, const StopFlag& stop, Findings& findings);

}  // namespace detoast::mysql
