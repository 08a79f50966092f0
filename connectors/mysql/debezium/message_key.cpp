#include "connectors/mysql/debezium/message_key.h"

#include <fmt/core.h>

#include "processor/base/joined.h"

namespace detoast::mysql {

// Debezium compares the message keys of the old and the new row, so any unique one will do.
KeyVerdict judge_key(const TableDefinition& table, const std::string& label, std::vector<std::string> key,
                     bool is_declared) {
  // A router may have added a field, and a setting may have renamed one.
  const std::size_t others = std::erase_if(key, [&](const std::string& name) { return table.column(name) == nullptr; });
  if (key.empty() || (others > 0 && !std::ranges::all_of(table.key, is_plain_field_name))) return {};
  const std::string subject = fmt::format("{} ({})", is_declared ? "its --key" : "its message key", joined(key, ", "));
  if (std::ranges::any_of(key, [&](const std::string& name) { return table.column(name)->changes_unlogged; })) {
    return {KeyTrust::unreliable, fmt::format("a foreign key changes {} in {} with no event", subject, label),
            "Have the application change such keys itself"};
  }
  const auto is_in_key = [&](const std::string& name) {
    return std::ranges::count(key, name) > 0 && !table.column(name)->is_nullable;
  };
  const auto is_covered = [&](const UniqueIndex& index) { return std::ranges::all_of(index.columns, is_in_key); };
  if (std::ranges::is_permutation(key, table.key) || std::ranges::any_of(table.unique_indexes, is_covered))
    return {KeyTrust::verified};
  return {KeyTrust::unreliable, fmt::format("{} is no unique key of {}, so it may be shared by rows", subject, label),
          table.key.empty() ? "Give the table a primary key"
                            : fmt::format("If no update changes a row's message key, give --key {}:{}", label,
                                          joined(table.key, ","))};
}

void check_fit_for_debezium(const Server& server) {
  if (!server.setting("binlog_row_value_options").empty()) {
    throw Error(ErrorKind::usage,
                "the source has binlog_row_value_options=PARTIAL_JSON, under which Debezium loses updates",
                "Set it to '' and run detoast state forget, or use detoast capture in place of Debezium");
  }
  if (server.image == RowImage::minimal) {
    throw Error(ErrorKind::usage, "the source has binlog_row_image=MINIMAL, which Debezium cannot read",
                "Set it to NOBLOB, or use detoast capture in place of Debezium");
  }
}

}  // namespace detoast::mysql
