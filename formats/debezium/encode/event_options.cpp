#include "formats/debezium/encode/event_options.h"

#include "formats/debezium/config/debezium_config.h"

namespace detoast {

std::string topic_of(const TableIdentity& table, const std::string& topic_prefix) {
  return topic_name(topic_prefix + '.' + table.label);
}

EventOptions without_schemas(EventOptions options) {
  options.modes.has_schemas = false;
  return options;
}

}  // namespace detoast
