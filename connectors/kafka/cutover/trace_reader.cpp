#include "connectors/kafka/cutover/trace_reader.h"

#include <fmt/core.h>

#include "detoast/error.h"
#include "formats/debezium/decode/json_shapes.h"
#include "processor/base/bytes.h"
#include "processor/model/flags.h"
#include "processor/stage/state/row_record.h"

namespace detoast::kafka {
namespace {

using Clock = std::chrono::steady_clock;

// A schema registry's framing, which JSON may have too.
constexpr std::size_t framing_bytes = 5;

void put_nullable(std::string& out, std::optional<std::string_view> bytes) {
  out += bytes ? '+' : '-';
  put_text(out, bytes.value_or(""));
}

}  // namespace

void TraceReader::read(const Partition& partition, std::int64_t from, std::int64_t to,
                       const std::function<bool(const Trace&)>& visit) {
  if (from >= to) return;
  const Offset start{partition, from};
  consumer_.assign({&start, 1});
  constexpr std::chrono::seconds patience{30};
  for (Clock::time_point deadline = Clock::now() + patience;;) {
    stop_.check();
    if (const std::optional<Message> message = consumer_.poll(std::chrono::milliseconds(100))) {
      if (!message->is_end && message->offset < to && !visit(trace_of(*message))) break;
      if (message->next_offset() >= to) break;
      deadline = Clock::now() + patience;
    } else if (Clock::now() > deadline) {
      throw Error(ErrorKind::transient, fmt::format("cannot read {} up to offset {}", to_string(partition), to),
                  "Check that its broker is up, and run again");
    }
  }
  consumer_.release();
}

bool TraceReader::has_records(const Partition& partition, std::int64_t from, std::int64_t to) {
  bool has_one = false;
  read(partition, from, to, [&](const Trace&) {
    has_one = true;
    return false;
  });
  return has_one;
}

Trace TraceReader::trace_of(const Message& message) {
  Trace trace{
      .offset = message.offset, .timestamp_ms = message.timestamp_ms(), .is_appended = message.has_append_time()};
  hashed_.clear();
  put_nullable(hashed_, message.key);
  trace.key_hash = ValueHash::of(hashed_).low;
  const Headers headers = message.take_headers();
  for (std::size_t i = 0, count = headers.size(); i < count; ++i) {
    const auto [name, value] = headers[i];
    if (is_flag_header(name)) continue;
    put_text(hashed_, name);
    put_nullable(hashed_, value);
  }
  hashed_ += message.value ? '+' : '-';
  trace.is_stamped = add_value(message.value.value_or(""));
  trace.hash = ValueHash::of(hashed_).low;
  return trace;
}

// Any column may be filled, so only what Debezium adds to them counts. Without its schema, nothing in Avro does.
bool TraceReader::add_value(std::string_view value) {
  if (value.starts_with('\0') && value.size() > framing_bytes) value.remove_prefix(framing_bytes);
  if (!value.starts_with('{')) return false;
  padded_.assign(value).append(json_padding_bytes, '\0');
  JsonValue whole;
  try {
    whole = index_.parse({padded_.data(), value.size()});
  } catch (const Error&) {
    return false;
  }
  const JsonValue event = Unwrapped(whole).payload;
  if (is_cloud_event(event)) {
    put_text(hashed_, event["id"].raw());
    return false;
  }
  if (is_bare_envelope(event)) {
    for (const char* name : {"source", "op", "ts_ms", "ts_us", "ts_ns"}) put_text(hashed_, event[name].raw());
    return event["source"]["lsn"].is(JsonType::number) && event["ts_ms"].is(JsonType::number);
  }
  for (const char* name : {"__op", "__lsn", "__source_lsn", "__source_ts_ms", "__source_ts_us", "__ts_ms", "__ts_us"})
    put_text(hashed_, event[name].raw());
  return (event["__lsn"].exists() || event["__source_lsn"].exists()) && event["__ts_ms"].exists();
}

}  // namespace detoast::kafka
