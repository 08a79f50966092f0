#include "connectors/kafka/cutover/match.h"

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

namespace detoast::kafka {
namespace {

/// Finds input records by their identity. Positions are indexes into the input.
class Lookalikes {
 public:
  Lookalikes(std::span<const Trace> input, bool with_timestamps) : with_timestamps_(with_timestamps) {
    entries_.reserve(input.size());
    for (std::size_t i = 0; i < input.size(); ++i) entries_.emplace_back(input[i].identity(with_timestamps), i);
    std::ranges::sort(entries_);
  }

  std::optional<std::size_t> last_before(const Trace& trace, std::size_t position) const {
    const Entry bound{trace.identity(with_timestamps_), position};
    const auto after = std::ranges::lower_bound(entries_, bound);
    if (after == entries_.begin() || std::prev(after)->first != bound.first) return std::nullopt;
    return std::prev(after)->second;
  }

  std::optional<std::size_t> first_from(const Trace& trace, std::size_t position) const {
    const Entry bound{trace.identity(with_timestamps_), position};
    const auto found = std::ranges::lower_bound(entries_, bound);
    if (found == entries_.end() || found->first != bound.first) return std::nullopt;
    return found->second;
  }

  bool is_unique(const Trace& trace) const { return first_from(trace, 0) == last_before(trace, entries_.size()); }

 private:
  using Entry = std::pair<std::uint64_t, std::size_t>;

  bool with_timestamps_;
  std::vector<Entry> entries_;
};

bool keeps_timestamps(const MatchQuestion& question) {
  return std::ranges::count(question.input.records, 0, &Trace::timestamp_ms) == 0 &&
         std::ranges::none_of(question.output.records, &Trace::is_appended);
}

class Matcher {
 public:
  explicit Matcher(const MatchQuestion& question)
      : question_(question),
        input_(question.input.records),
        output_(question.output.records),
        lookalikes_(input_, keeps_timestamps(question)),
        consumed_(static_cast<std::size_t>(
            std::ranges::lower_bound(input_, question.consumed_until, {}, &Trace::offset) - input_.begin())),
        latest_(output_.size()),
        has_twin_(input_.size()) {
    pair_with_latest();
    if (!question.output.is_compacted) return;
    for (const Trace& trace : output_) output_keys_.push_back(trace.key_hash);
    std::ranges::sort(output_keys_);
  }

  Match run() const {
    // The records from `after_consumed` up to `paired` have no twin in the input.
    std::size_t after_consumed = output_.size();
    std::size_t paired = output_.size();
    for (; after_consumed > 0 && latest_[after_consumed - 1].value_or(consumed_) >= consumed_; --after_consumed) {
      if (latest_[after_consumed - 1]) paired = after_consumed - 1;
    }
    const std::size_t first_twinned = paired < output_.size() ? latest_[paired].value_or(0) : input_.size();
    const std::size_t room = room_before(first_twinned);

    Match found{.first_kept = paired - std::min(room, paired - after_consumed),
                .follows_consumed_twin = after_consumed > 0};
    for (std::size_t i = consumed_; i < input_.size(); ++i) found.without_twin += lacks_twin(i) ? 1 : 0;
    if (after_consumed == 0 && room > 0) found.uncovered_until = uncovered_until(first_twinned, paired, room);
    count_repeats(found, paired);
    return found;
  }

 private:
  // A record with no lookalike lost its twin to compaction or retention, or has it before the stretch. Compaction
  // spares what follows a record of the same key, so such a record is never taken for the twin of an earlier one.
  void pair_with_latest() {
    std::size_t bound = input_.size();
    for (std::size_t i = output_.size(); i-- > 0;) {
      const std::optional<std::size_t> twin = latest_[i] = lookalikes_.last_before(output_[i], bound);
      if (!twin) continue;
      bound = *twin;
      has_twin_[bound] = true;
    }
  }

  std::int64_t offset_at(std::size_t position) const {
    return position < input_.size() ? input_[position].offset : question_.input_end;
  }

  std::size_t expired_offsets() const {
    const std::int64_t until = std::min(question_.input_start, question_.input_end);
    return static_cast<std::size_t>(std::max<std::int64_t>(until - question_.consumed_until, 0));
  }

  /// How many unconsumed records the input has before this position, or may have had.
  std::size_t room_before(std::size_t position) const {
    if (!question_.input.is_compacted) return expired_offsets() + position - consumed_;
    return static_cast<std::size_t>(std::max<std::int64_t>(offset_at(position) - question_.consumed_until, 0));
  }

  bool lacks_twin(std::size_t position) const {
    return !has_twin_[position] && input_[position].offset < question_.relayed_until &&
           !std::ranges::binary_search(output_keys_, input_[position].key_hash);
  }

  /// For an output that shows no consumed record, and starts with `unpaired` records that have no twin in the input.
  std::int64_t uncovered_until(std::size_t first_twinned, std::size_t unpaired, std::size_t room) const {
    if (!question_.output.is_from_start && room > unpaired) return offset_at(first_twinned);
    for (std::size_t i = first_twinned; i-- > consumed_;) {
      if (lacks_twin(i)) return input_[i].offset + 1;
    }
    return expired_offsets() > unpaired ? question_.input_start : 0;
  }

  void count_repeats(Match& found, std::size_t paired) const {
    // The earliest pairing needs a start that is known: a record with only one possible twin, or the input's very
    // first.
    std::size_t next = found.first_kept;
    while (next > 0 && !(latest_[next - 1] && lookalikes_.is_unique(output_[next - 1]))) --next;
    const bool is_anchored = next > 0;
    std::size_t bound = is_anchored ? latest_[next - 1].value_or(0) + 1 : 0;
    if (!is_anchored && !(question_.input.is_from_start && question_.input_start == 0)) next = found.first_kept;
    for (; next < output_.size(); ++next) {
      if (!latest_[next]) continue;
      bound = lookalikes_.first_from(output_[next], bound).value_or(bound) + 1;
      if (bound > consumed_) break;
    }
    found.possible_repeats = next - found.first_kept;
    found.may_narrow = !is_anchored && next > paired;
  }

  const MatchQuestion& question_;
  std::span<const Trace> input_;
  std::span<const Trace> output_;
  Lookalikes lookalikes_;
  /// How many of the input's records are consumed.
  std::size_t consumed_;
  /// For each output record, the latest position that its twin can have.
  std::vector<std::optional<std::size_t>> latest_;
  std::vector<bool> has_twin_;
  /// Sorted; empty unless the output is compacted.
  std::vector<std::uint64_t> output_keys_;
};

}  // namespace

Match match(const MatchQuestion& question) { return Matcher(question).run(); }

std::unordered_map<std::uint64_t, std::int64_t> landmarks(std::span<const Trace> input, std::int64_t consumed_until,
                                                          bool with_timestamps) {
  const Lookalikes lookalikes(input, with_timestamps);
  std::unordered_map<std::uint64_t, std::int64_t> found;
  for (const Trace& trace : input) {
    // A timestamp sets a record apart from those after `input` only if the clock has moved on.
    const bool is_dated = with_timestamps && trace.timestamp_ms < input.back().timestamp_ms;
    if (trace.offset >= consumed_until && (trace.is_stamped || is_dated) && lookalikes.is_unique(trace))
      found[trace.identity(with_timestamps)] = trace.offset;
  }
  return found;
}

}  // namespace detoast::kafka
