#include "connectors/kafka/cutover/cutover.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "connectors/kafka/relay/bookmark.h"
#include "detoast/error.h"

namespace detoast::kafka {
namespace {

using Clock = std::chrono::steady_clock;

// Longer than a dead relay's transaction stays open.
constexpr std::chrono::seconds transaction_patience{40};
constexpr const char* transaction_fix =
    "Run again. If this lasts, look for an open transaction with kafka-transactions.sh find-hanging";

ConsumerOptions reading_for(const std::string& group) {
  return {.group = group, .queue_bytes = std::size_t{4} << 20U, .is_brief = true};
}

std::vector<Offset> offsets_of(Consumer& group, std::span<const Partition> partitions, const StopFlag& stop) {
  for (const Clock::time_point deadline = Clock::now() + transaction_patience; Clock::now() < deadline;) {
    if (auto offsets = group.committed(partitions, std::chrono::seconds(2))) return std::move(*offsets);
    stop.sleep(std::chrono::milliseconds(20));
  }
  throw Error(ErrorKind::transient, "cannot read a group's offsets", transaction_fix);
}

void await_transactions(Consumer& consumer, std::span<const Partition> partitions, std::span<const std::int64_t> ends,
                        const StopFlag& stop) {
  const Clock::time_point deadline = Clock::now() + transaction_patience;
  while (!std::ranges::equal(consumer.ends(partitions), ends, std::greater_equal())) {
    if (Clock::now() > deadline)
      throw Error(ErrorKind::transient, "a transaction on the output stays open", transaction_fix);
    stop.sleep(std::chrono::milliseconds(20));
  }
}

Error relays_own(const std::string& group) {
  return {ErrorKind::usage, fmt::format("the group {} is a relay's own, which must stay on the input", group),
          "Give --consumer-group the group of the program that is to read the output"};
}

}  // namespace

Cutover::Cutover(const Access& access, const TopicNames& names, std::string consumer_group)
    : names_(names),
      group_(std::move(consumer_group)),
      stop_(access.stop),
      cluster_(access, group_),
      consumer_(access, reading_for(group_)),
      relay_group_(access, reading_for(names.group())),
      reader_(consumer_, access.stop) {
  if (group_ == names_.group()) throw relays_own(group_);
  cluster_.connect(true);
}

CutoverPlan Cutover::plan() {
  CutoverPlan plan = list_moves(cluster_.topics());
  require_stopped();
  std::vector<Move*> moves;
  std::vector<Partition> outputs;
  for (Move& move : plan.moves) {
    if (move.input.next < 0) continue;
    moves.push_back(&move);
    outputs.push_back(move.output);
  }
  const std::vector<Search> searches = searches_for(moves);
  const std::vector<Offset> present = offsets_of(consumer_, outputs, stop_);
  for (std::size_t i = 0; i < moves.size(); ++i) place(*moves[i], searches[i], present[i].next);
  return plan;
}

void Cutover::carry_out(const CutoverPlan& plan) {
  std::vector<Offset> expected;
  std::vector<Offset> wanted;
  for (const Move& move : plan.moves) {
    if (!move.place || move.is_done) continue;
    expected.insert(expected.end(), {move.input, {move.output}});
    wanted.push_back({move.output, move.place->offset});
  }
  if (wanted.empty()) return;
  std::vector<Partition> partitions;
  std::ranges::transform(expected, std::back_inserter(partitions), &Offset::partition);
  const auto place_of = [](const Offset& offset) { return std::max<std::int64_t>(offset.next, -1); };
  const bool has_rested =
      std::ranges::equal(offsets_of(consumer_, partitions, stop_), expected, {}, place_of, place_of);
  if (has_rested && cluster_.set_offsets(group_, wanted)) return;
  throw Error(ErrorKind::failed, fmt::format("the group {} is running, or has run since the plan was made", group_),
              "Stop its consumers, and run again");
}

void Cutover::require_stopped() {
  if (!cluster_.has_members(group_)) return;
  throw Error(
      ErrorKind::failed, fmt::format("the group {} has live members", group_),
      "Stop its consumers; a sink connector must be stopped, not paused. A member that was killed, or is static, "
      "stays until its session times out");
}

CutoverPlan Cutover::list_moves(const std::map<std::string, TopicShape>& topics) {
  std::vector<Partition> partitions;
  for (const auto& [topic, shape] : topics) {
    if (names_.is_input(topic))
      std::ranges::move(partitions_of(topic, shape.partitions), std::back_inserter(partitions));
  }
  const std::vector<Offset> offsets = offsets_of(consumer_, partitions, stop_);
  std::set<std::string> read;
  for (const Offset& offset : offsets) {
    if (Bookmark::parse(offset.metadata)) throw relays_own(group_);
    if (offset.next >= 0) read.insert(offset.partition.topic);
  }
  const auto no_offsets = [&](const std::string& where) {
    return Error(ErrorKind::usage, fmt::format("the group {} has no offsets on {}", group_, where),
                 "Check --consumer-group and --topic. A sink connector's group is connect-NAME");
  };
  for (const std::string& topic : names_.named()) {
    if (!read.contains(topic)) throw no_offsets(topic);
  }
  if (read.empty()) throw no_offsets("any input topic");

  CutoverPlan plan;
  for (const std::string& topic : read) {
    const auto output = topics.find(names_.output(topic));
    if (output == topics.end()) {
      plan.unrelayed.push_back(topic);
    } else if (output->second.partitions != topics.at(topic).partitions) {
      throw Error(ErrorKind::failed, fmt::format("{} and {} have different partition counts", topic, output->first),
                  "Give both the same count, and let relay catch up");
    }
  }
  for (const std::string& topic : plan.unrelayed) {
    if (plan.unrelayed.size() < read.size() && std::ranges::count(names_.named(), topic) == 0) continue;
    throw Error(ErrorKind::usage, fmt::format("the topic {} does not exist", names_.output(topic)),
                fmt::format("Run relay on {} first, or give its --suffix", topic));
  }
  for (const Offset& offset : offsets) {
    const auto& [topic, number] = offset.partition;
    if (read.contains(topic) && topics.contains(names_.output(topic)))
      plan.moves.push_back({offset, {names_.output(topic), number}});
  }
  return plan;
}

// A relay may be running. The output's end is read between two readings of relay's offsets, so the output up to there
// has all twins from before the first, and none from after the second.
std::vector<Search> Cutover::searches_for(const std::vector<Move*>& moves) {
  std::vector<Partition> inputs;
  std::vector<Partition> outputs;
  for (const Move* move : moves) {
    inputs.push_back(move->input.partition);
    outputs.push_back(move->output);
  }
  const std::vector<Offset> before = offsets_of(relay_group_, inputs, stop_);
  const std::vector<std::int64_t> output_ends = cluster_.ends(outputs);
  await_transactions(consumer_, outputs, output_ends, stop_);
  const std::vector<Offset> after = offsets_of(relay_group_, inputs, stop_);
  const std::vector<std::int64_t> output_starts = cluster_.starts(outputs);
  const std::vector<std::int64_t> input_starts = cluster_.starts(inputs);
  const std::vector<std::int64_t> input_ends = cluster_.ends(inputs);
  const std::vector<std::int64_t> stable_ends = consumer_.ends(inputs);

  std::vector<Search> searches;
  for (std::size_t i = 0; i < moves.size(); ++i) {
    const Offset& consumed = moves[i]->input;
    if (std::max(consumed.next, after[i].next) > input_ends[i]) {
      throw Error(ErrorKind::failed,
                  fmt::format("{} ends at offset {}, before the offset of the group or of relay, so the topic was made "
                              "again or cut short",
                              to_string(inputs[i]), input_ends[i]),
                  "Let both read it as it is now, stop the group, and run again");
    }
    Search search{extent_of(inputs[i], input_starts[i], stable_ends[i]),
                  extent_of(outputs[i], output_starts[i], output_ends[i]), 0, consumed.next};
    search.relayed_until = require_relayed(consumed, before[i], search.input, search.output);
    search.input.end = std::max(search.relayed_until, after[i].next);
    searches.push_back(std::move(search));
  }
  return searches;
}

Extent Cutover::extent_of(const Partition& partition, std::int64_t start, std::int64_t end) {
  const auto [entry, is_new] = settings_.try_emplace(partition.topic);
  TopicSettings& settings = entry->second;
  if (is_new) settings = cluster_.settings(partition.topic);
  return {partition, start, end, settings.has_policy("compact"),
          settings.all["message.timestamp.type"] == "LogAppendTime"};
}

std::int64_t Cutover::require_relayed(const Offset& consumed, const Offset& relayed, const Extent& input,
                                      const Extent& output) {
  if (!Bookmark::parse(relayed.metadata) && reader_.has_records(output.partition, output.start, output.end)) {
    throw Error(ErrorKind::usage,
                fmt::format("the group {} has no relay's offset on {}", names_.group(), to_string(input.partition)),
                "Give --group the group that relay runs with");
  }
  // A relay without an offset starts at the first record. One may also rest before a transaction's marker.
  const std::int64_t offset = relayed.next < 0 ? input.start : relayed.next;
  if (offset >= consumed.next) return offset;
  if (offset >= input.start && consumed.next <= input.end &&
      !reader_.has_records(input.partition, offset, consumed.next))
    return offset;
  throw Error(ErrorKind::failed,
              fmt::format("relay has not reached the group's offset on {}: it is at {}, and the group at {}",
                          to_string(input.partition), offset, consumed.next),
              "Let relay catch up, and run again");
}

void Cutover::place(Move& move, const Search& search, std::int64_t present) {
  try {
    move.place = find_place(reader_, search);
  } catch (const Error& error) {
    // Long after a move, the input no longer shows where the group was.
    if (present < 0 || error.kind() != ErrorKind::failed) throw;
  }
  if (present < 0) return;
  if (move.place) {
    const auto [low, high] = std::minmax(present, move.place->offset);
    move.is_done =
        low >= search.output.start && high <= search.output.end && !reader_.has_records(move.output, low, high);
    if (move.is_done) {
      move.place->offset = present;
      return;
    }
  }
  throw Error(
      ErrorKind::failed,
      fmt::format("the group {} already has another offset on {}, {}, which cutover never overwrites", group_,
                  to_string(move.output), present),
      "If the group has moved there, nothing is left to do; name any other topics with --topic. Otherwise delete "
      "its offsets on that topic with kafka-consumer-groups.sh --delete-offsets, and run again");
}

}  // namespace detoast::kafka
