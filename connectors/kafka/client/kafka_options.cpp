#include "connectors/kafka/client/kafka_options.h"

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
  return properties;
}

}  // namespace detoast::kafka
