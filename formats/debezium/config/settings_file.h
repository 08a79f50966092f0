#pragma once

#include <map>
#include <string>
#include <string_view>

namespace detoast {

using ConnectorSettings = std::map<std::string, std::string, std::less<>>;

/// Reads a connector's configuration: JSON as it is posted to Connect or as Connect returns it, or Java properties.
/// Throws ErrorKind::usage, with no part of the text, since that holds passwords.
ConnectorSettings parse_connector_settings(std::string_view text);

/// Reads any file of Java properties.
ConnectorSettings parse_properties(std::string_view text);

}  // namespace detoast
