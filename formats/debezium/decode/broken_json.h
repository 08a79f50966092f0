#pragma once

#include <string>
#include <string_view>

#include "formats/debezium/markers.h"

namespace detoast {

/// The columns that a record which is not valid JSON still shows to be unchanged: wherever it names one, the text
/// marker follows. The record may stand in a JSON string. Returns a list as append_listed_name() makes it.
std::string columns_shown_unchanged(std::string_view text, const Markers& markers);

}  // namespace detoast
