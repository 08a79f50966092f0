#include "connectors/kafka/check/topic_sample.h"

#include <fmt/core.h>

#include <algorithm>

#include "connectors/kafka/client/consumer.h"
#include "connectors/kafka/relay/lane.h"
#include "processor/base/counted.h"
#include "processor/base/joined.h"

namespace detoast::kafka {
namespace {

constexpr std::int64_t sampled_offsets = 1000;
constexpr std::chrono::seconds patience{10};
constexpr std::int64_t clock_tolerance_us = 100'000;
// Within a transaction, or between two that overlap, LSNs fall by less.
constexpr std::uint64_t lsn_tolerance = std::uint64_t{1} << 30U;

/// What the records have shown.
struct SampleFacts {
  void see(const Item& item, const InputRecord& record);

  std::size_t records = 0;
  std::size_t markers = 0;
  std::string unreadable;
  bool lacks_keys = false;
  bool lacks_lsns = false;
  bool has_early_clock = false;
  bool has_restarted_lsns = false;
  struct Key {
    std::string columns;
    bool is_declared = false;
    /// What the connector's settings say against it.
    std::string problem;
  };
  /// By the table's schema and name or, where the rows do not have both, by their topic.
  std::map<std::string, Key> keys;
  /// The options, not a record, are at fault for `unreadable`.
  bool is_misuse = false;
  std::size_t stray_markers = 0;
  /// The commit time and LSN of each partition's last change.
  std::map<std::int32_t, std::pair<std::int64_t, Lsn>> last;
};

void SampleFacts::see(const Item& item, const InputRecord& record) {
  const Event& event = item.event;
  ++records;
  if (unreadable.empty()) {
    unreadable = item.unreadable;
    is_misuse = item.is_misuse;
  }
  stray_markers += event.topic.stray_markers;
  if (event.cells.empty()) return;
  markers += static_cast<std::size_t>(std::ranges::count(event.cells, Presence::withheld, &Cell::presence));
  lacks_keys |= !event.key;
  if (event.key) {
    keys[event.table.schema.empty() ? std::string(event.table.label)
                                    : fmt::format("{}.{}", event.table.schema, event.table.name)] = {
        std::string(event.key_columns), event.topic.has_declared_key, std::string(event.topic.key_problem)};
  }
  if (event.op == Op::snapshot) return;
  lacks_lsns |= event.lsn == Lsn{};
  has_early_clock |=
      record.timestamp_ms > 0 && record.timestamp_ms < (event.commit_time_us - clock_tolerance_us) / 1000;
  auto& [time_us, lsn] = last[event.topic.partition];
  has_restarted_lsns |=
      !event.source.shares_lsns && event.commit_time_us > time_us && number(event.lsn) + lsn_tolerance < number(lsn);
  time_us = event.commit_time_us;
  lsn = event.lsn;
}

SampleFacts read_sample(const Access& access, Cluster& cluster, const std::vector<Partition>& partitions,
                        RecordDecoder& decoder) {
  const std::vector<std::int64_t> starts = cluster.starts(partitions);
  const std::vector<std::int64_t> ends = cluster.ends(partitions);
  const std::int64_t each = std::max<std::int64_t>(sampled_offsets / std::ssize(partitions), 20);
  std::vector<Offset> offsets;
  offsets.reserve(partitions.size());
  for (std::size_t i = 0; i < partitions.size(); ++i)
    offsets.push_back({partitions[i], std::max(starts[i], ends[i] - each)});
  Consumer consumer(access, {.group = "detoast-check", .queue_bytes = std::size_t{8} << 20U, .is_brief = true});
  consumer.assign(offsets);

  SampleFacts sample;
  Batch batch;
  std::set<std::int32_t> ended;
  for (const auto deadline = std::chrono::steady_clock::now() + patience;
       ended.size() < partitions.size() && std::chrono::steady_clock::now() < deadline;) {
    access.stop.check();
    const std::optional<Message> message = consumer.poll(std::chrono::milliseconds(100));
    if (!message) continue;
    if (message->is_end || message->next_offset() >= ends.at(static_cast<std::size_t>(message->partition)))
      ended.insert(message->partition);
    if (message->is_end) continue;
    batch.clear();
    Lane lane({partitions[0].topic, message->partition}, nullptr, 0, {});
    InputRecord record{.lane = &lane};
    record.take(*message, batch.arena());
    sample.see(decoder.add(batch, record), record);
  }
  return sample;
}

void check_keys(const std::string& topic, const SampleFacts& sample, const CheckedSource* source,
                const DebeziumConfig* connector, Findings& findings) {
  for (const auto& [name, key] : sample.keys) {
    const bool is_judged = source != nullptr &&
                           source->check_message_key(topic, name, key.columns, key.is_declared, findings) &&
                           !key.columns.empty();
    if (!is_judged && !key.problem.empty()) {
      findings.fail(topic, "no stored value will be filled into it", key.problem);
    } else if (!is_judged && source != nullptr) {
      findings.unknown(topic, "whether its message key is one row's",
                       connector == nullptr ? "Give --connector FILE, also to relay"
                                            : "Check that --source and --connector are those of this topic");
    }
  }
}

}  // namespace

void check_sample(const Access& access, Cluster& cluster, const std::vector<Partition>& partitions,
                  RecordDecoder& decoder, const CheckedSource* source, const DebeziumConfig* connector,
                  Findings& findings) {
  const std::string& topic = partitions[0].topic;
  const SampleFacts sample = read_sample(access, cluster, partitions, decoder);
  if (sample.unreadable.empty()) {
    findings.pass(topic, fmt::format("its last {} can be read, and hold {}", counted(sample.records, "record"),
                                     counted(sample.markers, "marker")));
  } else {
    findings.fail(topic, "a record cannot be read: " + sample.unreadable,
                  sample.is_misuse ? "Until then relay stops there" : "Mend that, or give relay --on-miss dead-letter");
  }
  if (sample.stray_markers > 0) {
    findings.fail(topic, "it has markers that are in no row of a shape that relay can fill",
                  "Take away the transform or converter that wraps the rows");
  }
  if (sample.lacks_keys)
    findings.warn(topic, "it has rows without a key, which cannot be filled", "Give the table a primary key");
  if (sample.lacks_lsns) {
    findings.warn(topic, "its events have no lsn, so redelivery goes unseen and key changes are misses",
                  "Set the transform's add.fields=op,schema,table,lsn,txId,source.ts_us,ts_us");
  }
  if (sample.has_early_clock)
    findings.warn(topic, "it has records from before their commit: the connector's clock is behind the database's",
                  "Synchronise the clocks");
  if (sample.has_restarted_lsns)
    findings.warn(topic, "its LSNs start again, as when the source is replaced",
                  "Run detoast state forget once relay has passed that point");
  check_keys(topic, sample, source, connector, findings);
}

}  // namespace detoast::kafka
