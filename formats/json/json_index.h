#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "processor/base/arena.h"

namespace detoast {

enum class JsonType : std::uint8_t { absent, null, boolean, number, string, array, object };

struct JsonNode {
  /// The inside of the member's name, as written.
  std::string_view name;
  /// The value's own bytes.
  std::string_view raw;
  /// The number of nodes that this one and its descendants take.
  std::uint32_t span = 1;
  JsonType type = JsonType::absent;
  bool name_has_escapes = false;
};

/// A value in an indexed document, or none. It is valid until its index parses again.
class JsonValue {
 public:
  class Iterator {
   public:
    explicit Iterator(const JsonNode* node) : node_(node) {}
    JsonValue operator*() const { return JsonValue(node_); }
    void operator++() { node_ += node_->span; }
    bool operator==(const Iterator&) const = default;

   private:
    const JsonNode* node_;
  };

  JsonValue() = default;
  explicit JsonValue(const JsonNode* node) : node_(node) {}

  JsonType type() const { return node_->type; }
  bool is(JsonType type) const { return node_->type == type; }
  bool exists() const { return !is(JsonType::absent); }
  bool is_nothing() const { return type() <= JsonType::null; }
  std::string_view raw() const { return node_->raw; }
  /// A string without its quotes, still escaped.
  std::string_view inside() const { return raw().substr(1, raw().size() - 2); }

  /// The decoded text of a string, and empty for anything else. It points into the document unless it has escapes.
  std::string_view text(Arena& arena) const;
  /// An integer, also if it is written as a string.
  std::optional<std::int64_t> integer() const;

  /// For a member of an object: its decoded name.
  std::string_view name(Arena& arena) const {
    return node_->name_has_escapes ? decode(node_->name, arena) : node_->name;
  }
  bool has_name(std::string_view name) const {
    return node_->name_has_escapes ? escaped_name_is(name) : node_->name == name;
  }
  /// The member from its opening quote to the end of its value.
  std::string_view raw_member() const { return {node_->name.data() - 1, raw().data() + raw().size()}; }

  /// The members or elements that were indexed.
  Iterator begin() const { return Iterator(node_ + 1); }
  Iterator end() const { return Iterator(node_ + node_->span); }
  std::size_t size() const;
  /// The first member of that name.
  JsonValue operator[](std::string_view name) const {
    for (const JsonValue member : *this) {
      if (member.has_name(name)) return member;
    }
    return {};
  }

 private:
  static std::string_view decode(std::string_view inside, Arena& arena);
  bool escaped_name_is(std::string_view name) const;

  static constexpr JsonNode absent{};
  const JsonNode* node_ = &absent;
};

bool is_utf8(std::string_view text);

/// Checks that a text is one valid JSON document and finds where its members lie, without decoding them.
class JsonIndex {
 public:
  /// Deeper documents are refused.
  static constexpr int max_depth = 256;
  /// The members of objects are indexed down to this depth; what lies deeper is only checked.
  static constexpr int indexed_depth = 5;

  JsonIndex();
  ~JsonIndex();

  /// The text must be followed by `json_padding_bytes` readable bytes, and must outlive the result. Elements are
  /// indexed only for an array at the top. Throws ErrorKind::input, with no part of the text, if it is not valid.
  JsonValue parse(std::string_view text);

 private:
  struct Parser;
  std::unique_ptr<Parser> parser_;
};

}  // namespace detoast
