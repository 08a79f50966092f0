#pragma once

#include <array>
#include <chrono>
#include <map>
#include <memory>
#include <set>
#include <tuple>

#include "detoast/error.h"
#include "formats/debezium/decode/avro_layout.h"
#include "formats/debezium/decode/protobuf_layout.h"
#include "formats/registry/api.h"

namespace detoast::registry {

enum class Side : std::uint8_t { key, value };

struct KnownSchema {
  /// For Protobuf. It lives as long as this does.
  const ProtobufLayout& layout_of(const protobuf::Message& message) {
    return protobuf_layouts.try_emplace(&message, message).first->second;
  }

  SchemaId id;
  SchemaText source;
  /// Both are set for Avro.
  std::optional<avro::Schema> avro;
  std::optional<AvroLayout> layout;
  std::optional<protobuf::Schema> protobuf;
  std::map<const protobuf::Message*, ProtobufLayout> protobuf_layouts;
  /// For each Side, the topics under whose subject it is registered.
  std::array<std::set<std::string, std::less<>>, 2> topics;
};

/// A schema registry with a cache. Its errors are those of Api; each about one schema is repeated for a few seconds
/// without asking, so that many such records can be set aside quickly.
class Registry {
 public:
  Registry(Access access, const StopFlag& stop) : api_(std::move(access), stop) {}

  /// Avro, Protobuf, or a schema of JSON, which is not read. It is that of a record in this topic.
  const std::shared_ptr<KnownSchema>& find(SchemaId id, std::string_view topic, Side side);
  /// Makes sure that the topic's subject has the schema, under the id that records carry, unless nothing may be
  /// registered.
  void publish(KnownSchema& schema, std::string_view topic, Side side);
  /// Registers a schema of our own, and returns its id.
  std::uint32_t add(std::string_view topic, Side side, const SchemaText& schema);

 private:
  struct Failure {
    Error error;
    std::chrono::steady_clock::time_point until;
  };

  template <class Call>
  auto remembering_failure(const std::string& question, const Call& call);
  std::shared_ptr<KnownSchema> fetch(SchemaId id, const std::string& subject);
  void make_room(std::size_t bytes);

  Api api_;
  std::map<std::tuple<SchemaId, Side, std::string>, std::shared_ptr<KnownSchema>, std::less<>> known_;
  /// By subject and text.
  std::map<std::string, std::uint32_t> added_;
  std::size_t cached_bytes_ = 0;
  std::map<std::string, Failure> failures_;
};

}  // namespace detoast::registry
