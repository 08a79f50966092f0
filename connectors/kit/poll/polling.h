#pragma once

// --poll, for capture and for check.

#include "connectors/kit/source_type.h"

namespace detoast {

/// Describes a state folder of --poll.
inline constexpr std::string_view polling_pipeline = "capture that polls an outbox";

/// As SourceType::prepare_capture. It has neither lookups nor backfills.
std::unique_ptr<Capture> prepare_polling(const CaptureSetup& setup, const SourceType& source);

/// Nothing if the source or a table is unfit.
std::optional<CapturePlan> check_polling(const Arguments& arguments, const SourceType& source, const StopFlag& stop,
                                         Findings& findings);

}  // namespace detoast
