#include "formats/debezium/encode/event_options.h"

#include <fmt/core.h>

#include "formats/debezium/config/debezium_config.h"

namespace detoast {

std::string EventOptions::topic_of(const TableName& table) const {
  return topic_name(fmt::format("{1}{0}{2}{0}{3}", topic_delimiter, topic_prefix, table.schema, table.name));
}

EventOptions EventOptions::as_plain_json() const {
  EventOptions plain = *this;
  plain.key = plain.value = {};
  plain.header = {ConverterOptions::Format::header};
  return plain;
}

}  // namespace detoast
