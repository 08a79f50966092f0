#include "connectors/kit/options/debezium_options.h"

#include <fmt/core.h>

#include "detoast/error.h"
#include "processor/base/file.h"

namespace detoast {

ConnectorSettings read_connector_file(const Arguments& arguments) {
  const std::string path = arguments.text("connector");
  // The error of a missing file would quote it, and with it a password.
  if (path.starts_with('{') || path.find("://") != std::string::npos) {
    throw Error(ErrorKind::usage, "--connector takes the name of a file",
                "Save the configuration first, with curl http://HOST:8083/connectors/NAME/config");
  }
  return parse_connector_settings(read_file(path));
}

std::shared_ptr<const DebeziumConfig> read_connector(const Arguments& arguments) {
  if (!arguments.has("connector")) return nullptr;
  return std::make_shared<const DebeziumConfig>(DebeziumConfig::from(read_connector_file(arguments)));
}

Markers markers_of(const Arguments& arguments, const DebeziumConfig* connector) {
  Markers given(arguments.text("marker"));
  if (connector == nullptr) return given;
  Markers its(connector->marker);
  if (given.bytes() == its.bytes() || given.bytes() == default_placeholder) return its;
  throw Error(ErrorKind::usage, "--marker is not the connector's unavailable.value.placeholder", "Leave out --marker");
}

// An aggregate that is nested in braces is destroyed twice by g++ 12 if a later member throws.
DecoderOptions decoder_options(const Arguments& arguments, std::shared_ptr<const DebeziumConfig> connector) {
  DecoderOptions options{markers_of(arguments, connector.get())};
  options.keys = ColumnRules("--key", arguments.texts("key"));
  options.null_is_unchanged = ColumnRules("--null-is-unchanged", arguments.texts("null-is-unchanged"));
  options.connector = std::move(connector);
  return options;
}

void check_topic_options(const Arguments& arguments, const DecoderOptions& options) {
  if (!options.keys.general().empty())
    throw Error(ErrorKind::usage, "--key must name its table", "Write it like --key public.reviews:id");
  if (options.connector && options.connector->format == DebeziumConfig::Format::registry &&
      !arguments.has("schema-registry")) {
    throw Error(ErrorKind::usage, "the connector's value.converter writes for a schema registry",
                "Name that with --schema-registry URL");
  }
}

std::vector<Caveat> caveats_of(const DebeziumConfig& connector) {
  std::vector<Caveat> caveats = connector.caveats;
  for (const std::string& name : connector.unknown_settings) {
    caveats.push_back({fmt::format("detoast does not know the connector's {}, and takes it to change no event", name),
                       "Check that, and its spelling"});
  }
  return caveats;
}

}  // namespace detoast
