#include "processor/stage/key_encodings.h"

#include <algorithm>
#include <vector>

#include "processor/stage/state/keys.h"

namespace detoast {
namespace {

constexpr std::size_t max_sightings = 32;

struct Sighting {
  Moment at;
  std::uint64_t encoding;
};

using Sightings = std::vector<Sighting>;

/// For sightings in their order, up to the event's own.
std::optional<Moment> start_of_previous(const Sightings& sightings, std::size_t count) {
  int changes = 0;
  for (std::size_t i = count - 1; i > 0; --i) {
    if (sightings[i].encoding != sightings[i - 1].encoding && ++changes == 2) return sightings[i].at;
  }
  return std::nullopt;
}

}  // namespace

// Partitions are read at different speeds, so an encoding may be seen again at an earlier moment than before.
std::optional<Moment> KeyEncodings::see(const Event& event) {
  const KeyEncoding& encoding = event.topic.key_encoding;
  const Moment now{event.commit_time_us != 0 ? event.commit_time_us : event.topic.produced_us, event.lsn};
  key_ = make_key(KeyKind::key_encodings, {});
  put_text(key_, encoding.topic);
  key_ += event.table.id;
  if (!state_.get(KeySpace::records, key_, stored_)) stored_.clear();
  Sightings sightings;
  for (ByteReader reader(stored_, "the key encodings in the state"); !reader.empty();) {
    sightings.push_back({{reader.signed_varint(), Lsn{reader.varint()}}, reader.u64()});
  }

  auto count =
      static_cast<std::size_t>(std::ranges::upper_bound(sightings, now, {}, &Sighting::at) - sightings.begin());
  if (!sightings.empty() && sightings[std::max<std::size_t>(count, 1) - 1].encoding == encoding.id) {
    return start_of_previous(sightings, std::max<std::size_t>(count, 1));
  }
  const auto next = sightings.begin() + static_cast<std::ptrdiff_t>(count++);
  if (next != sightings.end() && next->encoding == encoding.id) {
    next->at = now;
  } else {
    sightings.insert(next, {now, encoding.id});
  }
  const std::optional<Moment> start = start_of_previous(sightings, count);
  if (sightings.size() > max_sightings) sightings.erase(sightings.begin());
  stored_.clear();
  for (const Sighting& sighting : sightings) {
    put_signed_varint(stored_, sighting.at.first);
    put_varint(stored_, number(sighting.at.second));
    put_u64(stored_, sighting.encoding);
  }
  state_.put(KeySpace::records, key_, stored_);
  return start;
}

}  // namespace detoast
