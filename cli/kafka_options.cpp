#include "cli/kafka_options.h"

#include "processor/file.h"

namespace detoast::cli {

kafka::Properties kafka_properties(const Arguments& arguments, const std::string& brokers, const Error& missing) {
  const std::string file = arguments.has("kafka-config") ? read_file(arguments.text("kafka-config")) : "";
  kafka::Properties properties = kafka::read_properties(file, arguments.texts("kafka-property"));
  if (!brokers.empty()) properties["bootstrap.servers"] = brokers;
  if (properties["bootstrap.servers"].empty()) throw Error(missing);
  return properties;
}

}  // namespace detoast::cli
