#include "connectors/kafka/tables/dead_letter_file.h"

#include <fmt/core.h>

#include "connectors/kafka/relay/lane.h"
#include "formats/json/json_index.h"
#include "formats/json/json_text.h"
#include "processor/base/bytes.h"
#include "processor/base/joined.h"
#include "processor/model/flags.h"

namespace detoast::kafka {
namespace {

constexpr std::string_view letter_start = R"({"topic":)";

void append_part(std::string& out, std::string_view name, std::optional<std::string_view> bytes) {
  const bool is_text = !bytes || (is_utf8(*bytes) && !bytes->starts_with('\0'));
  out += fmt::format(R"(,"{}{}":)", name, is_text ? "" : "_base64");
  if (is_text) return bytes ? append_json_string(out, *bytes) : void(out += "null");
  append_base64(out += '"', *bytes);
  out += '"';
}

}  // namespace

DeadLetterFile::DeadLetterFile(LineOutput output) : output_(std::move(output)) {
  output_.finish_last_line(letter_start);
}

void DeadLetterFile::dead_letter(const Item& item, std::string_view reason) {
  const InputRecord& record = InputRecord::of(item);
  std::string& out = output_.buffer();
  append_json_string(out.append(letter_start), record.lane->input.topic);
  out += fmt::format(R"(,"partition":{},"offset":{},"ts":{},"headers":[)", record.lane->input.number, record.offset,
                     record.timestamp_ms);
  const auto add_header = [&](std::string_view name, std::optional<std::string_view> text) {
    out += fmt::format("{},{},", json_string(name), text ? json_string(*text) : "null");
  };
  for (std::size_t i = 0; i < record.headers.size(); ++i) {
    const auto [name, text] = record.headers[i];
    if (!is_utf8(name) || is_flag_header(name)) continue;
    if (is_utf8(text.value_or(""))) {
      add_header(name, text);
    } else {
      std::string encoded;
      append_base64(encoded, text.value_or(""));
      add_header(std::string(name) + "_base64", encoded);
    }
  }
  for (const Flag& flag : all_flags) {
    if (const std::string columns = flagged_columns(item.event, flag); !columns.empty())
      add_header(flag.header, columns);
  }
  add_header(reason_header, reason);
  out.back() = ']';
  append_part(out, "key", record.key);
  std::vector<std::string_view> pieces;
  std::string scratch;
  record.splice(item.event, pieces, scratch);
  const std::string value = joined(pieces, "");
  append_part(out, "payload", record.value ? std::optional<std::string_view>(value) : std::nullopt);
  out += "}\n";
  output_.wrote();
}

bool DeadLetterFile::commit(const Commit& /*commit*/) {
  output_.await_durable();
  return true;
}

}  // namespace detoast::kafka
