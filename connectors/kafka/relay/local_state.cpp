#include "connectors/kafka/relay/local_state.h"

#include <fmt/core.h>

#include <chrono>
#include <random>

#include "processor/stage/state/keys.h"

namespace detoast::kafka {

std::string scope_of(const Partition& partition) { return fmt::format("{}/{}", partition.topic, partition.number); }

std::optional<LocalMark> LocalMark::load(Store& store, std::string_view scope) {
  std::string stored;
  if (!store.get(KeySpace::records, make_key(KeyKind::position, scope), stored)) return std::nullopt;
  ByteReader reader(stored, "a partition's position in the state");
  return LocalMark{reader.varint(), reader.signed_varint(), reader.signed_varint()};
}

void LocalMark::stage(Changes& changes, std::string_view scope) const {
  std::string stored;
  put_varint(stored, lineage);
  put_signed_varint(stored, changelog_end);
  put_signed_varint(stored, time_s);
  changes.put(KeySpace::records, make_key(KeyKind::position, scope), stored);
}

std::pair<std::int64_t, std::int64_t> recency_of(Store& store, std::string_view scope) {
  const LocalMark mark = LocalMark::load(store, scope).value_or(LocalMark{});
  return {mark.time_s, mark.changelog_end};
}

std::string load_note(Store& store, std::string_view name) {
  std::string bytes;
  return store.get(KeySpace::records, make_key(KeyKind::note, {}, name), bytes) ? bytes : "";
}

void save_note(Store& store, std::string_view name, std::string_view bytes) {
  Changes changes;
  changes.put(KeySpace::records, make_key(KeyKind::note, {}, name), bytes);
  store.commit_apart(changes);
}

std::string instance_id(Store& store) {
  constexpr std::string_view name = "relay.id";
  if (load_note(store, name).empty()) save_note(store, name, fmt::format("detoast-{:016x}", random_id()));
  return load_note(store, name);
}

std::uint64_t random_id() {
  std::random_device device;
  return std::uniform_int_distribution<std::uint64_t>(1)(device);
}

std::int64_t now_s() { return std::chrono::system_clock::to_time_t(std::chrono::system_clock::now()); }

}  // namespace detoast::kafka
