#include "connectors/kafka/client/kafka_options.h"

#include "connectors/kafka/client/tokens.h"
#include "processor/base/file.h"

namespace detoast::kafka {

Error unfit_kafka_url() {
  return {ErrorKind::usage, "--sink must be kafka://HOST:PORT,HOST:PORT",
          "Give credentials and other settings with -X or -F"};
}

std::string brokers_in(const std::string& url) {
  std::string brokers = url.substr(url.find("://") + 3);
  if (brokers.ends_with('/')) brokers.pop_back();
  if (brokers.find_first_of("@/?") != std::string::npos) throw unfit_kafka_url();
  return brokers;
}

Properties kafka_properties(const Arguments& arguments, const std::string& brokers, const Error& missing) {
  const std::string file = arguments.has("kafka-config") ? read_file(arguments.text("kafka-config")) : "";
  Properties properties = read_properties(file, arguments.texts("kafka-property"));
  if (!brokers.empty()) properties["bootstrap.servers"] = brokers;
  if (properties["bootstrap.servers"].empty()) throw Error(missing);
  if (arguments.has(kafka_token_option.name))
    properties[token_command_setting] = arguments.text(kafka_token_option.name);
  const bool is_oauth = properties.contains("sasl.mechanism") && properties["sasl.mechanism"] == "OAUTHBEARER";
  if (Tokens::of(properties) == nullptr && is_oauth && !properties.contains("sasl.oauthbearer.method") &&
      !properties.contains("enable.sasl.oauthbearer.unsecure.jwt")) {
    throw Error(ErrorKind::usage, "sasl.mechanism=OAUTHBEARER needs a token",
                "Set sasl.oauthbearer.method=oidc and its settings, or give --kafka-token-command");
  }
  return properties;
}

}  // namespace detoast::kafka
