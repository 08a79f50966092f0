#include "cli/check/topic_sample.h"

#include <fmt/core.h>

#include <algorithm>

#include "connectors/kafka/consumer.h"
#include "connectors/kafka/relay/lane.h"
#include "processor/counted.h"
#include "processor/joined.h"

namespace detoast::cli {
namespace {

constexpr std::int64_t sampled_offsets = 1000;
constexpr std::chrono::seconds patience{10};
constexpr std::int64_t clock_tolerance_us = 100'000;
// Within a transaction, or between two that overlap, LSNs fall by less.
constexpr std::uint64_t lsn_tolerance = std::uint64_t{1} << 30U;

/// What the records have shown.
struct Signs {
  void see(const Item& item, const kafka::InputRecord& record);

  std::size_t records = 0;
  std::size_t markers = 0;
  std::string unreadable;
  bool lacks_keys = false;
  bool lacks_lsns = false;
  bool has_early_clock = false;
  bool has_restarted_lsns = false;
  /// The key's columns, by the table's schema and name.
  std::map<std::string, std::string> keys;
  /// The commit time and LSN of each partition's last change.
  std::map<std::int32_t, std::pair<std::int64_t, Lsn>> last;
};

void Signs::see(const Item& item, const kafka::InputRecord& record) {
  const Event& event = item.event;
  ++records;
  if (unreadable.empty()) unreadable = item.unreadable;
  if (event.cells.empty()) return;
  markers += static_cast<std::size_t>(std::ranges::count(event.cells, Presence::withheld, &Cell::presence));
  lacks_keys |= !event.key;
  if (!event.key_columns.empty()) keys[fmt::format("{}.{}", event.table.schema, event.table.name)] = event.key_columns;
  if (event.op == Op::snapshot) return;
  lacks_lsns |= event.lsn == Lsn{};
  has_early_clock |=
      record.timestamp_ms > 0 && record.timestamp_ms < (event.commit_time_us - clock_tolerance_us) / 1000;
  auto& [time_us, lsn] = last[event.partition];
  has_restarted_lsns |= event.commit_time_us > time_us && number(event.lsn) + lsn_tolerance < number(lsn);
  time_us = event.commit_time_us;
  lsn = event.lsn;
}

Signs read_signs(const kafka::Access& access, kafka::Cluster& cluster, const std::vector<kafka::Partition>& partitions,
                 kafka::RecordDecoder& decoder) {
  const std::vector<std::int64_t> starts = cluster.starts(partitions);
  const std::vector<std::int64_t> ends = cluster.ends(partitions);
  const std::int64_t each = std::max<std::int64_t>(sampled_offsets / std::ssize(partitions), 20);
  std::vector<kafka::Offset> offsets;
  offsets.reserve(partitions.size());
  for (std::size_t i = 0; i < partitions.size(); ++i)
    offsets.push_back({partitions[i], std::max(starts[i], ends[i] - each)});
  kafka::Consumer consumer(access, {.group = "detoast-check", .queue_bytes = std::size_t{8} << 20U, .is_brief = true});
  consumer.assign(offsets);

  Signs signs;
  Batch batch;
  std::set<std::int32_t> ended;
  for (const auto deadline = std::chrono::steady_clock::now() + patience;
       ended.size() < partitions.size() && std::chrono::steady_clock::now() < deadline;) {
    access.stop.check();
    const std::optional<kafka::Message> message = consumer.poll(std::chrono::milliseconds(100));
    if (!message) continue;
    if (message->is_end || message->next_offset() >= ends.at(static_cast<std::size_t>(message->partition)))
      ended.insert(message->partition);
    if (message->is_end) continue;
    batch.clear();
    kafka::Lane lane({partitions[0].topic, message->partition}, nullptr, 0, {});
    kafka::InputRecord record{.lane = &lane};
    record.take(*message, batch.arena());
    signs.see(decoder.add(batch, record), record);
  }
  return signs;
}

void check_keys(const std::string& topic, const Signs& signs, const postgres::CapturePlan& plan, Findings& findings) {
  for (const postgres::CatalogTable& table : plan.tables) {
    const auto found = signs.keys.find(table.label());
    if (found == signs.keys.end()) continue;
    postgres::Names names;
    for (ByteReader reader(found->second, "a key's columns"); !reader.empty();) names.emplace_back(reader.text());
    if (std::ranges::is_permutation(names, table.row_key())) continue;
    findings.warn(topic,
                  fmt::format("its message key ({}) is not the replica identity of {}, so it may not be unique",
                              joined(names, ", "), table.label()),
                  "Remove message.key.columns, or make that key the replica identity");
  }
}

}  // namespace

void check_sample(const kafka::Access& access, kafka::Cluster& cluster, const std::vector<kafka::Partition>& partitions,
                  kafka::RecordDecoder& decoder, const postgres::CapturePlan* plan, Findings& findings) {
  const std::string& topic = partitions[0].topic;
  const Signs signs = read_signs(access, cluster, partitions, decoder);
  if (signs.unreadable.empty()) {
    findings.pass(topic, fmt::format("its last {} can be read, and hold {}", counted(signs.records, "record"),
                                     counted(signs.markers, "marker")));
  } else {
    findings.fail(topic, "a record cannot be read: " + signs.unreadable,
                  "Mend that, or give relay --on-miss dead-letter");
  }
  if (signs.lacks_keys)
    findings.warn(topic, "it has rows without a key, which cannot be filled", "Give the table a primary key");
  if (signs.lacks_lsns) {
    findings.warn(topic, "its events have no lsn, so redelivery goes unseen and key changes are misses",
                  "Set the transform's add.fields=op,schema,table,lsn,txId,source.ts_us,ts_us");
  }
  if (signs.has_early_clock)
    findings.warn(topic, "it has records from before their commit: the connector's clock is behind the database's",
                  "Synchronise the clocks");
  if (signs.has_restarted_lsns)
    findings.warn(topic, "its LSNs start again, as when the source is replaced",
                  "Run detoast state forget once relay has passed that point");
  if (plan != nullptr) check_keys(topic, signs, *plan, findings);
}

}  // namespace detoast::cli
