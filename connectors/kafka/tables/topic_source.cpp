#include "connectors/kafka/tables/topic_source.h"

#include <fmt/format.h>

#include <algorithm>

#include "connectors/kafka/relay/local_state.h"
#include "processor/base/codes.h"
#include "processor/base/log.h"
#include "processor/stage/state/keys.h"

namespace detoast::kafka {
namespace {

constexpr std::chrono::seconds listing_interval{3};

/// Empty if the partition goes on where the sink has it.
std::string find_gap(const PartitionNote& note, const Route& route, std::int64_t start, std::int64_t end) {
  if (note.partitions != route.partitions)
    return fmt::format("the partition count has changed from {} to {}, so a row's records are no longer in one order",
                       note.partitions, route.partitions);
  if (note.next_offset > end)
    return fmt::format("it ends at offset {}, before the sink's {}, so the topic was made again or cut short", end,
                       note.next_offset);
  if (note.next_offset < start && route.input_expires)
    return fmt::format("offsets {} to {} were deleted, as by retention, before they were read", note.next_offset,
                       start - 1);
  return {};
}

}  // namespace

TopicSource::Run::Run(const RelayOptions& options, const StopFlag& stop)
    : access{options.properties, stop, {}},
      cluster(access, options.names.group()),
      consumer(access, {.group = options.names.group(), .queue_bytes = options.queue_bytes}),
      lanes(consumer, options.queue_bytes),
      handoff_timeout(lanes, cluster, options.grace),
      holes(access, options.names.group(), cluster, consumer) {}

TopicSource::TopicSource(RelayOptions options, Store& store, Requests& requests, const StopFlag& stop)
    : options_(std::move(options)),
      store_(store),
      requests_(requests),
      stop_(stop),
      reader_(options_.decoder, options_.schemas) {
  refuse_above(options_.properties, Consumer::fetch_limits(options_.queue_bytes), "--memory bounds what is fetched");
}

std::map<std::string, std::int32_t> TopicSource::list_inputs() {
  const std::map<std::string, TopicShape> topics = run_->cluster.topics();
  options_.names.report_missing(topics, options_.exit_at_end);
  std::map<std::string, std::int32_t> inputs;
  for (const auto& [topic, shape] : topics) {
    if (options_.names.is_input(topic)) inputs[topic] = shape.partitions;
  }
  run_->listed_at = std::chrono::steady_clock::now();
  return inputs;
}

Checkpoint TopicSource::rewind(const Resume& resume) {
  reader_.clear();
  places_.clear();
  requests_.put_back();
  is_stopped_ = false;
  Run& run = run_.emplace(options_, stop_);
  run.cluster.connect(!std::exchange(has_connected_, true));
  run.inputs = list_inputs();
  std::vector<Partition> partitions;
  std::map<std::string, std::shared_ptr<const Route>> routes;
  for (const auto& [topic, count] : run.inputs) {
    options_.found_input(topic);
    routes[topic] = std::make_shared<Route>(
        Route{.partitions = count, .input_expires = run.cluster.settings(topic).has_policy("delete")});
    std::ranges::move(partitions_of(topic, count), std::back_inserter(partitions));
  }
  if (partitions.empty()) return std::nullopt;
  const std::vector<std::int64_t> starts = run.cluster.starts(partitions);
  const std::vector<std::int64_t> ends = run.cluster.ends(partitions);
  for (std::size_t i = 0; i < partitions.size(); ++i)
    open_lane(partitions[i], routes[partitions[i].topic], starts[i], ends[i], resume);
  if (options_.exit_at_end && !ends_) {
    const std::vector<std::int64_t> stable = run.consumer.ends(partitions);
    ends_.emplace();
    for (std::size_t i = 0; i < partitions.size(); ++i) ends_->emplace(partitions[i], stable[i]);
  }
  run.lanes.start_fetching();
  return std::nullopt;
}

void TopicSource::open_lane(const Partition& partition, const std::shared_ptr<const Route>& route, std::int64_t start,
                            std::int64_t end, const Resume& resume) {
  Place place{PartitionNote::name_of(partition), {.next_offset = start, .partitions = route->partitions}};
  const auto stored = resume.sink.notes.find(place.note_name);
  place.is_unsaved = stored == resume.sink.notes.end();
  if (!place.is_unsaved) place.note = PartitionNote::parse(stored->second);
  PartitionNote& note = place.note;
  const std::string gap = find_gap(note, *route, start, end);
  if (!gap.empty()) {
    const std::string cause = fmt::format("there is a gap in {}: {}", to_string(partition), gap);
    const std::int64_t next = note.next_offset > end ? start : std::max(note.next_offset, start);
    if (!options_.accept_gap) {
      throw Error(
          ErrorKind::failed, cause,
          fmt::format("To go on at offset {}, run once with --accept-gap. Then run detoast verify --repair", next))
          .coded(codes::gap);
    }
    log::warn(
        fmt::format("{}; going on at offset {}. The sink may lack changes: run detoast verify --repair", cause, next));
    note = {.next_offset = next,
            .partitions = route->partitions,
            .table = note.table,
            .has_several_tables = note.has_several_tables};
    place.is_unsaved = true;
  }

  const auto own = resume.notes.find(place.note_name);
  std::int64_t offset = own == resume.notes.end() ? -1 : std::stoll(own->second);
  if (place.is_unsaved || offset < 0 || offset > note.next_offset || (offset < start && route->input_expires)) {
    store_.erase_all(scope_prefix(scope_of(partition)));
    offset = gap.empty() ? std::min(start, note.next_offset) : note.next_offset;
    if (offset < note.next_offset)
      log::info(
          fmt::format("reading {} from its start, to learn the values that the state lacks", to_string(partition)));
  }
  Lane& lane = run_->lanes.add(partition, route, std::max(offset, start), {});
  // What compaction took from the start is a hole like any other.
  lane.next_offset = lane.read_offset = offset;
  places_.emplace(&lane, std::move(place));
}

bool TopicSource::is_at_end() const {
  return ends_ && std::ranges::all_of(run_->lanes.all(), [&](const auto& entry) {
           const auto end = ends_->find(entry.first);
           return end == ends_->end() || entry.second.next_offset >= end->second;
         });
}

// Returns true if it added any. They are committed before the next read.
bool TopicSource::add_forgets(Batch& batch) {
  if (std::exchange(run_->has_taken_requests, false)) requests_.settle();
  for (const ForgetRequest& request : requests_.take()) {
    run_->has_taken_requests = batch.wants_commit = true;
    for (const std::string& table : request.tables.empty() ? std::vector<std::string>(1) : request.tables) {
      log::info(fmt::format("forgetting any values of {}", table.empty() ? "all tables" : table));
      for (auto& [partition, lane] : run_->lanes.all()) lane.forgets.push_back({table});
    }
  }
  if (batch.wants_commit) reader_.add_forgets(batch, run_->lanes);
  return batch.wants_commit;
}

bool TopicSource::read(Batch& batch, std::chrono::milliseconds wait) {
  reader_.clear();
  if (is_stopped_) return false;
  Run& run = run_.value();
  if (!std::exchange(run.has_given_scopes, true)) batch.scopes = run.lanes.scopes();
  if (add_forgets(batch) || batch.scopes) return true;
  if (is_at_end()) return false;
  if (std::chrono::steady_clock::now() - run.listed_at > listing_interval && list_inputs() != run.inputs)
    throw NewPlan("the topics to read have changed");
  run.lanes.pace();
  run.handoff_timeout.check();
  reader_.add_records(batch, run.lanes, run.consumer, run.holes, wait);
  for (Item& item : batch.items()) {
    const InputRecord& record = InputRecord::of(item);
    const Place& place = place_of(*record.lane);
    const fmt::format_int next(record.offset + 1);
    item.note = {place.note_name, batch.arena().copy({next.data(), next.size()})};
    if (record.offset >= place.note.next_offset) continue;
    item.event.capture.purpose = Purpose::store;
    item.event.looked_up.tried = true;
  }
  return true;
}

Admission TopicSource::admit(const Item& item) {
  const InputRecord& record = InputRecord::of(item);
  const Admission admission = record.lane->admit(item);
  if (admission != Admission::now || record.kind == InputRecord::Kind::forget) return admission;
  record.lane->finish(record);
  Place& place = place_of(*record.lane);
  if (record.kind != InputRecord::Kind::record && record.offset >= place.note.next_offset) {
    place.note.next_offset = record.offset + 1;
    place.note.hole_until = std::max(place.note.hole_until, record.partition_end);
    place.note.ends_in_delete &= record.kind != InputRecord::Kind::hole;
    place.is_unsaved = true;
  }
  return admission;
}

void TopicSource::pause(const Item& item, std::string_view handoff) {
  const InputRecord& record = InputRecord::of(item);
  record.lane->next_offset = record.offset;
  run_->lanes.wait(item, handoff);
}

void TopicSource::report(SourceGauges& gauges) const {
  gauges.is_following = false;
  if (run_ && !run_->lanes.all().empty()) report_lanes(run_->lanes, run_->consumer, gauges);
}

}  // namespace detoast::kafka
