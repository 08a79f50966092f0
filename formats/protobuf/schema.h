#pragma once

#include <cstdint>
#include <deque>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace detoast::protobuf {

/// Deeper schemas are refused, and so are recursive ones. That bounds every walk.
inline constexpr int max_depth = 32;

/// The numbers are those of descriptor.proto.
enum class Kind : std::uint8_t {
  float64 = 1,
  float32,
  int64,
  uint64,
  int32,
  fixed64,
  fixed32,
  boolean,
  string,
  group,
  message,
  bytes,
  uint32,
  enumeration,
  sfixed32,
  sfixed64,
  sint32,
  sint64,
};

/// What a message stands for in Connect.
enum class Meaning : std::uint8_t { structure, wrapper, entry, timestamp, date, time, decimal };

struct Message;

struct Field {
  std::string name;
  std::uint32_t number = 0;
  Kind kind = Kind::string;
  bool is_repeated = false;
  /// Its absence is a null, and not a zero.
  bool has_presence = false;
  /// For Kind::message.
  const Message* message = nullptr;
  /// Of a decimal.
  std::int32_t scale = 0;
  std::uint32_t precision = 0;
  /// Equal for two fields only if the bytes of one's value are the same value in the other.
  std::uint64_t signature = 0;
};

struct Message {
  /// Nothing has an index if it is `fields.size()`.
  std::size_t index_of(std::uint32_t number) const {
    if (number - 1 < fields.size() && fields[number - 1].number == number) return number - 1;
    std::size_t index = 0;
    while (index < fields.size() && fields[index].number != number) ++index;
    return index;
  }

  Meaning meaning = Meaning::structure;
  std::vector<Field> fields;
  int depth = 1;
};

class Schema {
 public:
  /// The name by which a file is imported, and its text.
  using Import = std::pair<std::string, std::string>;

  /// Each import comes after those that it needs. Google's and Confluent's own types need none. Throws
  /// ErrorKind::input if a text is not valid.
  explicit Schema(std::string_view text, std::span<const Import> imports = {});
  Schema(const Schema&) = delete;
  Schema& operator=(const Schema&) = delete;

  /// The message that a record's indexes lead to; the first if there are none. Throws ErrorKind::input if there is no
  /// such message, or it is recursive or too deep.
  const Message& message(std::span<const std::uint64_t> indexes) const;

 private:
  friend class SchemaBuilder;

  struct Definition {
    /// Null if it cannot be walked.
    const Message* message = nullptr;
    std::vector<Definition> nested;
  };

  std::deque<Message> messages_;
  Definition file_;
};

}  // namespace detoast::protobuf
