// MySQL's packed decimals and times, which rows and JSON both have.
#pragma once

#include "processor/base/bytes.h"

namespace detoast::mysql {

/// With all the digits after its point.
void append_packed_decimal(std::string& out, ByteReader& reader, unsigned precision, unsigned scale);

/// The number has microseconds in its lowest 24 bits. These append all six digits of them.
void append_packed_time(std::string& out, std::int64_t number);
void append_packed_datetime(std::string& out, std::int64_t number);

}  // namespace detoast::mysql
