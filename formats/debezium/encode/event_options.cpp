#include "formats/debezium/encode/event_options.h"

#include <fmt/core.h>

#include <algorithm>

#include "formats/debezium/config/debezium_config.h"

namespace detoast {

bool ColumnShaping::is_read(const std::string& table, const std::string& column) const {
  const auto names_it = [&](const ColumnMatcher& matcher) { return matcher.matches(table, column); };
  return std::ranges::none_of(excluded, names_it) || std::ranges::any_of(message_key, names_it);
}

bool ColumnShaping::hides(const std::string& table, const std::string& column, bool by_name) const {
  const auto names_it = [&](const ColumnMatcher& rule) {
    return !(by_name && rule.origin.empty()) && rule.matches(table, column);
  };
  return std::ranges::any_of(excluded, names_it) || std::ranges::any_of(masks, names_it, &Mask::columns);
}

std::string EventOptions::topic_of(const TableName& table) const {
  return topic_name(fmt::format("{1}{0}{2}{0}{3}", topic_delimiter, topic_prefix, table.schema, table.name));
}

EventOptions EventOptions::as_plain_json() const {
  EventOptions plain = *this;
  plain.key = plain.value = {};
  plain.header = {ConverterOptions::Format::header};
  plain.mends_texts = plain.keeps_outbox_rows = true;
  return plain;
}

}  // namespace detoast
