#include "connectors/kafka/relay/shared_topic.h"

#include <array>

#include "connectors/kafka/relay/local_state.h"
#include "connectors/kafka/relay/state_records.h"
#include "processor/stage/state/keys.h"

namespace detoast::kafka {
namespace {

constexpr std::string_view position_note = "relay.shared";
constexpr std::string_view forget_note = "relay.forget.";
constexpr std::string_view writer_header = "detoast.writer";
constexpr std::size_t shared_step_bytes = std::size_t{1} << 20U;
constexpr int shared_step_records = 20'000;

}  // namespace

SharedTopic::SharedTopic(const Access& access, const ConsumerOptions& options, Cluster& cluster, Destination topic,
                         Store& store)
    : consumer_(access, options),
      cluster_(cluster),
      topic_(std::move(topic)),
      store_(store),
      writer_(std::to_string(random_id())) {
  const std::string forgets_prefix = make_key(KeyKind::note, {}, forget_note);
  if (const std::string stored = load_note(store, position_note); !stored.empty()) {
    position_ = ByteReader(stored, "a position in the state").signed_varint();
  }
  if (position_ > end()) {
    // The topic was made again.
    store.erase_all(forgets_prefix);
    position_ = 0;
  }
  store.scan(forgets_prefix, {}, [&](std::string_view key, std::string_view bytes) {
    note_forget(static_cast<std::int64_t>(ByteReader(key.substr(forgets_prefix.size()), "a request").u64()), bytes);
    return true;
  });
  const Partition partition{topic_.topic, 0};
  position_ = std::max(position_, cluster.starts({&partition, 1})[0]);
  consumer_.assign(std::array{Offset{partition, position_}});
}

std::int64_t SharedTopic::end() { return cluster_.ends(partitions_of(topic_.topic, 1))[0]; }

void SharedTopic::note_forget(std::int64_t offset, std::string_view bytes) {
  ForgetRequest& request = forgets_[offset] = {};
  for (ByteReader reader(bytes, "a request"); !reader.empty();) request.tables.emplace_back(reader.text());
}

bool SharedTopic::is_own(const Message& message) const {
  const Headers headers = message.take_headers();
  return headers.size() > 0 && headers[0].value == writer_;
}

std::vector<std::string> SharedTopic::read(std::chrono::milliseconds wait) {
  std::vector<std::string> handoffs;
  Changes changes;
  std::int64_t position = position_;
  for (int count = 0; count < shared_step_records && changes.size_bytes() < shared_step_bytes; ++count) {
    const std::optional<Message> message = consumer_.poll(count == 0 ? wait : std::chrono::milliseconds(0));
    if (!message) break;
    position = std::max(position, message->next_offset());
    if (message->is_end || is_own(*message)) continue;
    const RecordKind kind = StateKey::of(*message).kind;
    if (kind == RecordKind::forget) {
      std::string key = make_key(KeyKind::note, {}, forget_note);
      put_u64(key, static_cast<std::uint64_t>(message->offset));
      changes.put(KeySpace::records, key, message->value.value_or(""));
      note_forget(message->offset, message->value.value_or(""));
    } else if (std::string key = stage_change(*message, {}, changes);
               kind == RecordKind::record && KeyParts(key).kind == KeyKind::handoff) {
      handoffs.push_back(std::move(key));
    }
  }
  if (position == position_) return handoffs;
  std::string stored;
  put_signed_varint(stored, position);
  changes.put(KeySpace::records, make_key(KeyKind::note, {}, position_note), stored);
  store_.commit_apart(changes);
  position_ = position;
  return handoffs;
}

// Readers may stop anywhere in a transaction, so each hand-off's record comes after its values. What is erased is not
// sent: each instance lets its own copies expire.
bool SharedTopic::send_handoffs(Producer& producer, const Changes& changes) {
  bool any = false;
  sent_.clear();
  const std::string prefix = scope_prefix({});
  for (const auto& [key_space, kind] : {std::pair(KeySpace::values, KeyKind::handoff),
                                        {KeySpace::records, KeyKind::key_encodings},
                                        {KeySpace::records, KeyKind::expiry},
                                        {KeySpace::records, KeyKind::handoff}}) {
    for (const auto& change : changes.on(key_space)) {
      if (!change.second || !change.first.starts_with(prefix) || KeyParts(change.first).kind != kind) continue;
      Headers headers;
      headers.add(writer_header, writer_);
      send_change(producer, topic_, key_space, change, {.partition = 0, .headers = &headers});
      if (key_space == KeySpace::records && kind == KeyKind::handoff) sent_.insert(change.first);
      any = true;
    }
  }
  return any;
}

void SharedTopic::send(Producer& producer, const ForgetRequest& request) {
  std::string tables;
  for (const std::string& table : request.tables) put_text(tables, table);
  const std::string_view value = tables;
  const std::string key = StateKey{RecordKind::forget}.bytes();
  producer.send(topic_, {.partition = 0, .key = key, .value = {&value, 1}});
}

}  // namespace detoast::kafka
