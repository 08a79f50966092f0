#pragma once

#include <memory>

#include "connectors/kit/options/arguments.h"
#include "formats/offload/offloader.h"

namespace detoast {

inline constexpr Option offload_option{"offload", "DIR|s3://BUCKET/PREFIX",
                                       "put large values there, and send references in their place"};
inline constexpr Option offload_above_option{"offload-above", "SIZE",
                                             "the size, as JSON, of the largest value that stays", "256KiB"};

/// Null without --offload.
std::unique_ptr<Offloader> open_offloader(const Arguments& arguments, const StopFlag& stop);

}  // namespace detoast
