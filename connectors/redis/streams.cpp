#include "connectors/redis/streams.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "connectors/redis/connection.h"
#include "formats/connect/java_chars.h"

namespace detoast::redis {
namespace {

constexpr std::size_t max_partitions = 1024;
constexpr std::size_t max_stream_length = 1'000'000'000'000;

std::int32_t java_hash_code(std::string_view text) {
  std::uint32_t hash = 0;
  while (!text.empty()) {
    const std::uint32_t code = take_character(text);
    if (code <= 0xFFFF) {
      hash = 31 * hash + code;
      continue;
    }
    for (const std::uint32_t half : surrogates_of(code)) hash = 31 * hash + half;
  }
  return static_cast<std::int32_t>(hash);
}

}  // namespace

Streams::Streams(const Arguments& arguments, bool is_for_eventuate)
    : is_for_eventuate_(is_for_eventuate),
      is_numbered_(is_for_eventuate || arguments.has("partitions")),
      partitions_(arguments.has("partitions") ? arguments.count("partitions", 1, max_partitions) : 1) {
  if (arguments.has("stream-length"))
    max_length_ = std::to_string(arguments.count("stream-length", 1, max_stream_length));
}

std::string Streams::name_of(std::string_view topic, std::size_t partition) const {
  if (!is_numbered_) return std::string(topic);
  return fmt::format("{}{}-{}", is_for_eventuate_ ? "eventuate-tram:channel:" : "", topic, partition);
}

const std::string& Streams::name_of(const Record& record) {
  if (record.partition && (*record.partition < 0 || std::cmp_greater_equal(*record.partition, partitions_)))
    throw unroutable(fmt::format("the row asks for a partition that is not among the {}", partitions_),
                     "Raise --partitions");
  if (!is_numbered_) return name_ = record.topic;
  const std::int64_t number =
      record.partition.value_or(std::abs(std::int64_t{java_hash_code(record.key.value_or(""))}));
  return name_ = name_of(record.topic, static_cast<std::size_t>(number) % partitions_);
}

void Streams::append_entry(std::string& out, const std::string& stream, const Record& record) const {
  const auto headers = static_cast<std::size_t>(
      std::ranges::count_if(record.headers, [](const Record::Header& header) { return header.value.has_value(); }));
  // An entry must have a field.
  const bool has_key = record.key || (!record.value && headers == 0);
  const std::size_t fields = is_for_eventuate_ ? 1 : (has_key ? 1 : 0) + (record.value ? 1 : 0) + headers;
  begin_command(out, (max_length_.empty() ? 3 : 6) + 2 * fields);
  const auto add = [&](std::string_view name, std::string_view value) {
    append_word(out, name);
    append_word(out, value);
  };
  add("XADD", stream);
  if (!max_length_.empty()) {
    add("MAXLEN", "~");
    append_word(out, max_length_);
  }
  append_word(out, "*");
  if (is_for_eventuate_) return add(record.key.value_or(""), record.value.value_or(""));
  if (has_key) add("key", record.key.value_or(""));
  if (record.value) add("value", *record.value);
  for (const auto& [name, value] : record.headers) {
    if (value && (name == "key" || name == "value")) {
      add(fmt::format("header.{}", name), *value);
    } else if (value) {
      add(name, *value);
    }
  }
}

}  // namespace detoast::redis
