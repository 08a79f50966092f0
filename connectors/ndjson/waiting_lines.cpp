#include "connectors/ndjson/waiting_lines.h"

#include <algorithm>
#include <utility>

namespace detoast {
namespace {

// The first bytes of the spool's keys.
constexpr char lane_kind = 'l';     // table and key -> Lane
constexpr char line_kind = 'q';     // sequence -> line number, text
constexpr char link_kind = 'n';     // sequence -> that of the next line in its lane
constexpr char handoff_kind = 'h';  // hand-off -> the lanes that wait for it
constexpr char wait_kind = 'w';     // commit time, LSN, sequence -> lane

constexpr const char* what = "the spool of waiting lines";

std::string lane_key(const Event& event) {
  std::string key{lane_kind};
  put_text(key, event.table.id);
  return key.append(*event.key);
}

}  // namespace

std::optional<WaitingLines::Lane> WaitingLines::load(std::string_view key) {
  if (!spool_.get(KeySpace::records, key, buffer_)) return std::nullopt;
  ByteReader reader(buffer_, what);
  return Lane{reader.varint(), reader.varint(), reader.u8() != 0, std::string(reader.rest())};
}

void WaitingLines::save(std::string_view key, const Lane& lane) {
  buffer_.clear();
  put_varint(buffer_, lane.head);
  put_varint(buffer_, lane.tail);
  buffer_.push_back(static_cast<char>(lane.wait_is_over));
  spool_.put(KeySpace::records, key, buffer_.append(lane.wait_key));
}

void WaitingLines::put_line(const Line& line) {
  buffer_.clear();
  put_varint(buffer_, line.number);
  spool_.put(KeySpace::values, Spool::key(line_kind, line.sequence), buffer_.append(line.text));
}

std::uint64_t WaitingLines::next_after(std::uint64_t sequence) {
  if (!spool_.get(KeySpace::records, Spool::key(link_kind, sequence), buffer_)) buffer_.clear();
  return ByteReader(buffer_, what).varint();
}

void WaitingLines::pause(const Item& item, std::string_view handoff) {
  const Line& line = Line::of(item);
  const std::string key = lane_key(item.event);
  // A line that was admitted from a lane goes back to its head.
  Lane lane{line.sequence, line.sequence};
  if (const std::optional<Lane> rest = load(key)) {
    lane.tail = rest->tail;
    buffer_.clear();
    put_varint(buffer_, rest->head);
    spool_.put(KeySpace::records, Spool::key(link_kind, line.sequence), buffer_);
  } else {
    ++lane_count_;
  }
  put_line(line);

  lane.wait_key = Spool::key(wait_kind, static_cast<std::uint64_t>(item.event.commit_time_us));
  put_u64(lane.wait_key, number(item.event.lsn));
  put_u64(lane.wait_key, line.sequence);
  earliest_wait_ = std::min(earliest_wait_, lane.wait_key);
  spool_.put(KeySpace::records, lane.wait_key, key);
  save(key, lane);

  const std::string handoff_key = handoff_kind + std::string(handoff);
  if (!spool_.get(KeySpace::records, handoff_key, buffer_)) buffer_.clear();
  put_text(buffer_, key);
  spool_.put(KeySpace::records, handoff_key, buffer_);
}

// A lane that has since moved on to another wait is merely offered early, and pauses again.
void WaitingLines::resume(std::string_view handoff) {
  if (empty()) return;
  const std::string handoff_key = handoff_kind + std::string(handoff);
  std::string lanes;
  if (!spool_.get(KeySpace::records, handoff_key, lanes)) return;
  spool_.erase(KeySpace::records, handoff_key);
  for (ByteReader reader(lanes, what); !reader.empty();) release(std::string(reader.text()), false);
}

void WaitingLines::release(const std::string& key, bool wait_is_over) {
  std::optional<Lane> lane = load(key);
  if (!lane || lane->wait_key.empty()) return;
  spool_.erase(KeySpace::records, std::exchange(lane->wait_key, {}));
  lane->wait_is_over = wait_is_over;
  save(key, *lane);
  if (std::ranges::find(released_, key) == released_.end()) released_.push_back(key);
}

bool WaitingLines::admit(const Item& item) {
  if (empty() || !item.event.key) return !Line::of(item).spooled;
  const Line& line = Line::of(item);
  const std::string key = lane_key(item.event);
  std::optional<Lane> lane = load(key);
  if (!lane) return !line.spooled;

  if (!line.spooled) {
    put_line(line);
    buffer_.clear();
    put_varint(buffer_, line.sequence);
    spool_.put(KeySpace::records, Spool::key(link_kind, std::exchange(lane->tail, line.sequence)), buffer_);
    save(key, *lane);
    return false;
  }
  if (!lane->wait_key.empty() || lane->head != line.sequence) return false;
  spool_.erase(KeySpace::values, Spool::key(line_kind, line.sequence));
  if (lane->head == lane->tail) {
    spool_.erase(KeySpace::records, key);
    --lane_count_;
  } else {
    save(key, {next_after(line.sequence), lane->tail});
    spool_.erase(KeySpace::records, Spool::key(link_kind, line.sequence));
  }
  return true;
}

void WaitingLines::offer(const Receiver& receive) {
  for (std::size_t i = released_.size(); i-- > 0;) {
    const std::optional<Lane> lane = load(released_[i]);
    if (!lane || !lane->wait_key.empty() || lane->head >= cutoff_) {
      released_.erase(released_.begin() + static_cast<std::ptrdiff_t>(i));
      continue;
    }
    // A lane may pause again at any line, and those offered behind that one are wasted work.
    constexpr int max_offered = 16;
    std::uint64_t sequence = lane->head;
    for (int offered = 0; offered < max_offered && sequence < cutoff_; ++offered) {
      if (!spool_.get(KeySpace::values, Spool::key(line_kind, sequence), buffer_)) buffer_.clear();
      ByteReader reader(buffer_, what);
      const Line line{.sequence = sequence, .number = reader.varint(), .text = reader.rest(), .spooled = true};
      if (!receive(line, lane->wait_is_over && offered == 0)) return;
      if (sequence == lane->tail) break;
      sequence = next_after(sequence);
    }
  }
}

bool WaitingLines::give_up_earliest() {
  if (empty()) return false;
  std::string key;
  const std::string from = earliest_wait_;
  spool_.scan({&wait_kind, 1}, from, [&](std::string_view wait_key, std::string_view lane) {
    earliest_wait_ = wait_key;
    key = lane;
    return false;
  });
  if (!key.empty()) release(key, true);
  return !key.empty();
}

}  // namespace detoast
