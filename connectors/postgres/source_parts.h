#pragma once

#include "connectors/kit/source_type.h"

namespace detoast::postgres {

/// Starts the description of a capture in its state folder; the slot follows.
inline constexpr std::string_view capture_pipeline = "capture from the slot ";

std::unique_ptr<Capture> prepare_capture(const CaptureSetup& setup);
/// As PipelineType::probe.
void probe_slot(const std::string& slot_name, const std::string& dsn, const StopFlag& stop, Probes& probes);
std::unique_ptr<SourceDatabase> open_database(const std::string& dsn, const DecoderOptions& options,
                                              const StopFlag& stop);

}  // namespace detoast::postgres
