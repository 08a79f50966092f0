#pragma once

#include "connectors/kit/connector.h"

namespace detoast::mysql {

std::unique_ptr<Capture> prepare_capture(const CaptureSetup& setup);
PipelineType capture_pipeline_type();

}  // namespace detoast::mysql
