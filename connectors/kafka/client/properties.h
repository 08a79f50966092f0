#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace detoast::kafka {

/// librdkafka's settings, or a topic's, by name.
using Properties = std::map<std::string, std::string, std::less<>>;

/// Reads the user's settings: the text of a file in kcat's format, then NAME=VALUE `overrides`. Aliases get one name.
/// Throws ErrorKind::usage for one that librdkafka refuses or that would break a promise.
Properties read_properties(std::string_view file_text, const std::vector<std::string>& overrides);

/// Throws ErrorKind::usage if the user has set one of these numbers higher.
void refuse_above(const Properties& user, const Properties& limits, std::string_view reason);

}  // namespace detoast::kafka
