#pragma once

#include <string>
#include <string_view>

namespace detoast::mysql {

/// What the changes of a partial update make of a JSON value. Both texts are as MySQL prints them. Throws
/// ErrorKind::failed if the value lacks a place that they name.
std::string patched_json(std::string_view json, std::string_view changes);

}  // namespace detoast::mysql
