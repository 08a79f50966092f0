#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

#include "connectors/kafka/client/consumer.h"
#include "processor/model/batch.h"
#include "processor/model/splice.h"
#include "processor/model/value_codec.h"

namespace detoast::registry {
struct KnownSchema;
}  // namespace detoast::registry

namespace detoast::kafka {

class Lane;

/// What a relay's item was read from. Its key and value are padded for JsonIndex.
struct InputRecord : RawRecord {
  enum class Kind : std::uint8_t {
    record,
    skip,    ///< Stands for offsets up to this one that hold no record, such as a transaction's marker.
    hole,    ///< Stands for offsets up to this one that compaction may have emptied.
    forget,  ///< Stands for the lane's first order to forget.
  };

  static InputRecord& of(const Item& item) { return *static_cast<InputRecord*>(item.raw); }

  /// Copies a message's bytes to the arena, and takes its headers.
  void take(const Message& message, Arena& arena) {
    timestamp_ms = message.timestamp_ms();
    if (message.key) key = arena.copy(*message.key);
    if (message.value) value = arena.copy(*message.value);
    headers = message.take_headers();
    headers_bytes = headers.size_bytes();
  }

  /// Appends the pieces of its value, with what the event has had filled in. Some may lie in `scratch`.
  void splice(const Event& event, std::vector<std::string_view>& pieces, std::string& scratch) const {
    if (value && event.topic.codec != nullptr) return event.topic.codec->splice(*value, event, pieces, scratch);
    const auto as_json = [&](std::size_t i) {
      return Replacement{event.cells[i].marker, {}, filled_json(event.cells[i])};
    };
    if (value) splice_in_place(*value, event, pieces, as_json);
  }

  /// With what librdkafka and the relay need to keep track of it.
  std::size_t size_bytes() const { return 400 + key.value_or("").size() + value.value_or("").size() + headers_bytes; }

  Lane* lane = nullptr;
  Kind kind = Kind::record;
  std::int64_t offset = 0;
  /// For a hole: where the partition ended when it was found.
  std::int64_t partition_end = 0;
  std::int64_t timestamp_ms = 0;
  std::optional<std::string_view> key, value;
  Headers headers;
  std::size_t headers_bytes = 0;
  /// Null unless the key or the value names one. The event points into them.
  std::shared_ptr<registry::KnownSchema> key_schema, value_schema;
  /// What JsonConverter wrote beside the key and the value; empty for none.
  std::string_view key_connect_schema, value_connect_schema;
  /// It came with references in place of values, from another detoast.
  bool has_references = false;
  /// It came with a flag, from another detoast.
  bool has_flags = false;
  bool is_held = false;
};

}  // namespace detoast::kafka
