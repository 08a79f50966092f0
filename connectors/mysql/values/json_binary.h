#pragma once

#include <string>
#include <string_view>

namespace detoast::mysql {

/// Appends MySQL's binary JSON as the text that a query gives for it.
void append_json_text(std::string& out, std::string_view binary);
/// A string as that text has it.
void append_json_quoted(std::string& out, std::string_view text);

}  // namespace detoast::mysql
