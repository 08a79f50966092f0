#include "connectors/kafka/relay/state_records.h"

#include <fmt/core.h>

#include "detoast/error.h"
#include "processor/stage/state/keys.h"

namespace detoast::kafka {
namespace {

constexpr char version = 1;

}  // namespace

StateKey StateKey::of(const Message& message) {
  const std::string_view key = message.key.value_or("");
  if (key.size() >= 2 && key[0] == version && std::string_view("rvf").find(key[1]) != std::string_view::npos) {
    return {RecordKind{key[1]}, key.substr(2)};
  }
  throw Error(ErrorKind::failed,
              fmt::format("{} partition {} offset {} was written by a newer detoast or by another program",
                          message.topic, message.partition, message.offset),
              "Upgrade detoast, or delete that topic and run once with --accept-gap");
}

std::string StateKey::bytes() const { return std::string{version, static_cast<char>(kind)}.append(local); }

void send_change(Producer& producer, const Destination& topic, KeySpace key_space,
                 const Changes::Entries::value_type& change, Outgoing record) {
  const RecordKind kind = key_space == KeySpace::records ? RecordKind::record : RecordKind::value;
  const std::string key = StateKey{kind, KeyParts(change.first).local}.bytes();
  const std::string_view value = change.second ? std::string_view(*change.second) : "";
  record.key = key;
  record.value = {&value, change.second ? 1U : 0U};
  try {
    producer.send(topic, record);
  } catch (const Error& error) {
    // The state cannot do without it, whatever becomes of the event.
    if (error.kind() == ErrorKind::input) throw Error(ErrorKind::failed, error.what());
    throw;
  }
}

std::string stage_change(const Message& message, std::string_view scope, Changes& changes) {
  const StateKey state_key = StateKey::of(message);
  const KeySpace key_space = state_key.kind == RecordKind::value ? KeySpace::values : KeySpace::records;
  std::string key = scope_prefix(scope).append(state_key.local);
  if (message.value) {
    changes.put(key_space, key, *message.value);
  } else {
    changes.erase(key_space, key);
  }
  return key;
}

}  // namespace detoast::kafka
