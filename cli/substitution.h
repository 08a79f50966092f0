#pragma once

// Values that stand elsewhere than the option does, as secrets should.

#include <string>
#include <string_view>

namespace detoast::cli {

/// The file's one line, without its end. `place` says where the file is named.
std::string read_secret(const std::string& path, const std::string& place);

/// Replaces ${NAME}, ${NAME:-DEFAULT} and ${file:PATH}, once; $${ stands for ${. A name with small letters that the
/// environment lacks stays as it is, since Debezium's settings have such placeholders of their own.
std::string substituted(std::string_view value, const std::string& place);

}  // namespace detoast::cli
