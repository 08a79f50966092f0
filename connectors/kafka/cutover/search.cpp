#include "connectors/kafka/cutover/search.h"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <utility>

#include "connectors/kafka/cutover/match.h"
#include "detoast/error.h"

namespace detoast::kafka {
namespace {

// For each side. With what match() adds, that is about 120 MiB.
constexpr std::size_t max_traces = 500'000;
constexpr std::int64_t first_step_offsets = 200;
// A consumer that is further behind relay is placed by landmarks, so that its backlog need not be read.
constexpr std::int64_t near_offsets = 5'000;
constexpr std::size_t lookahead_records = 2'000;
// The twin of one must exist. Otherwise a lookalike from after them could pass for it.
constexpr std::size_t min_landmarks = 100;

/// The records of a partition before some offset. It grows backwards.
class Window {
 public:
  Window(TraceReader& reader, const Extent& extent) : reader_(reader), extent_(extent), from_(extent.end) {}

  std::int64_t from() const { return from_; }
  std::size_t size() const { return traces_.size(); }
  bool can_grow() const { return from_ > extent_.start && traces_.size() < max_traces; }
  Stretch stretch() const { return {traces_, from_ <= extent_.start, extent_.is_compacted}; }

  /// It stops short of `offset` once it is full.
  void grow_to(std::int64_t offset) {
    if (!can_grow()) return;
    const std::int64_t until = std::exchange(from_, std::max(offset, extent_.start));
    std::deque<Trace> earlier;
    reader_.read(extent_.partition, from_, until, [&](const Trace& trace) {
      earlier.push_back(trace);
      if (earlier.size() + traces_.size() <= max_traces) return true;
      from_ = earlier.front().offset + 1;
      earlier.pop_front();
      return true;
    });
    traces_.insert(traces_.begin(), earlier.begin(), earlier.end());
  }

 private:
  TraceReader& reader_;
  const Extent& extent_;
  std::int64_t from_;
  std::vector<Trace> traces_;
};

struct Finding {
  Match match;
  Place place;
  bool has_read_output_start = false;
};

[[noreturn]] void refuse_as_too_far(const Search& search) {
  throw Error(ErrorKind::failed,
              fmt::format("the records of {} are too much alike to find the twin of offset {} among the last {}",
                          to_string(search.input.partition), search.consumed_until, max_traces),
              "Let the group read on in that topic until it has caught up, stop it, and run again");
}

/// Goes back from the ends of both partitions until the match is as good as it gets.
Finding match_backwards(TraceReader& reader, const Search& search) {
  Window input(reader, search.input);
  Window output(reader, search.output);
  input.grow_to(search.consumed_until - first_step_offsets);
  if (input.from() > std::max(search.consumed_until, search.input.start)) refuse_as_too_far(search);
  std::int64_t output_step = first_step_offsets + static_cast<std::int64_t>(input.size());
  for (std::int64_t input_step = 4 * first_step_offsets;; input_step *= 2) {
    output.grow_to(output.from() - output_step);
    const Match found = match({input.stretch(), output.stretch(), search.consumed_until, search.input.start,
                               search.input.end, search.relayed_until});
    const bool is_covered = found.uncovered_until <= search.consumed_until;
    if ((is_covered && !found.may_narrow) || (!input.can_grow() && !output.can_grow())) {
      const Stretch kept = output.stretch();
      const std::int64_t offset =
          found.first_kept < output.size() ? kept.records[found.first_kept].offset : search.output.end;
      return {found, {offset, found.possible_repeats, found.without_twin}, kept.is_from_start};
    }
    input.grow_to(input.from() - input_step);
    output_step = std::min(2 * output_step, search.output.end);
    input_step = std::min(input_step, search.input.end);
  }
}

/// The search, cut short after a pair of twins a little past the consumer's place; nothing if none can be told.
std::optional<Search> up_to_landmark(TraceReader& reader, Search search) {
  std::vector<Trace> around;
  std::size_t ahead = 0;
  reader.read(search.input.partition, std::max(search.consumed_until - first_step_offsets, search.input.start),
              search.relayed_until, [&](const Trace& trace) {
                around.push_back(trace);
                return trace.offset < search.consumed_until || ++ahead < lookahead_records;
              });
  if (around.empty()) return std::nullopt;
  const std::int64_t earliest_ms = std::ranges::min(around, {}, &Trace::timestamp_ms).timestamp_ms;
  const bool with_timestamps = !search.output.has_append_time && earliest_ms > 0;
  const auto marks = landmarks(around, search.consumed_until, with_timestamps);
  if (marks.size() < min_landmarks) return std::nullopt;

  const std::optional<std::int64_t> from =
      with_timestamps ? reader.first_since(search.output.partition, earliest_ms) : search.output.start;
  // Where timestamps do not lead near the place, the backlog may be the shorter way.
  const std::int64_t backlog = search.input.end - search.consumed_until;
  if (!from || (std::cmp_less(backlog, max_traces) && 3 * backlog < search.output.end - *from)) return std::nullopt;
  bool is_found = false;
  reader.read(search.output.partition, *from, search.output.end, [&](const Trace& trace) {
    const auto mark = marks.find(trace.identity(with_timestamps));
    is_found = mark != marks.end();
    if (!is_found) return true;
    search.input.end = search.relayed_until = mark->second + 1;
    search.output.end = trace.offset + 1;
    return false;
  });
  return is_found ? std::optional(search) : std::nullopt;
}

Finding find(TraceReader& reader, const Search& search) {
  const std::int64_t backlog = search.input.end - search.consumed_until;
  if (const std::optional<Search> near = backlog > near_offsets ? up_to_landmark(reader, search) : std::nullopt) {
    const Finding finding = match_backwards(reader, *near);
    const bool is_confirmed =
        finding.match.follows_consumed_twin ||
        (search.consumed_until <= search.input.start && finding.match.uncovered_until <= search.consumed_until);
    if (is_confirmed || std::cmp_greater_equal(backlog, max_traces)) return finding;
  }
  return match_backwards(reader, search);
}

}  // namespace

Place find_place(TraceReader& reader, const Search& search) {
  if (search.consumed_until >= search.input.end) return {search.output.end};
  const auto [found, place, has_read_output_start] = find(reader, search);
  if (found.uncovered_until <= search.consumed_until) return place;
  if (!has_read_output_start) refuse_as_too_far(search);
  throw Error(
      ErrorKind::failed,
      fmt::format("records would be lost: the group has yet to read offsets {} to {} of {}, and {} lacks twins "
                  "of them. Retention deleted those, or relay started after them or set them aside",
                  search.consumed_until, found.uncovered_until - 1, to_string(search.input.partition),
                  search.output.partition.topic),
      fmt::format("Let the group read on in {} past them, stop it, and run again", search.input.partition.topic));
}

}  // namespace detoast::kafka
