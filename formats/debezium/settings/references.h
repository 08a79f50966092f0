#pragma once

#include <string>
#include <string_view>

namespace detoast {

/// Replaces each reference as Kafka's providers do, under the names that workers usually give them:
///
///   ${env:NAME}        a variable of the environment
///   ${file:PATH:KEY}   an entry of a file of Java properties
///   ${dir:PATH:FILE}   the whole of a file; also under the name "directory"
///
/// Throws ErrorKind::usage for another provider, and for what is not there.
std::string resolve_references(std::string_view text);

}  // namespace detoast
