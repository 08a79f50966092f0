#pragma once

#include "processor/model/value.h"

namespace detoast::postgres {

/// Reads values from the text that Postgres prints under Connection's settings.
const ValueReader& value_reader();

}  // namespace detoast::postgres
