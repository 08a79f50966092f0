#include "formats/avro/binary.h"

namespace detoast::avro {
namespace {

[[noreturn]] void refuse(const char* why) { throw Error(ErrorKind::input, std::string("the Avro body ") + why); }

}  // namespace

void Reader::expect_end() const {
  if (!bytes_.empty()) refuse("goes on past the end of its schema");
}

std::size_t Reader::index(std::size_t count) {
  const auto value = static_cast<std::uint64_t>(number());
  if (value >= count) refuse("chooses a union branch or an enum symbol that its schema lacks");
  return value;
}

// A negative count is followed by the block's size in bytes.
std::uint64_t Reader::block(const Node& collection) {
  const std::int64_t signed_count = number();
  const auto count =
      signed_count < 0 ? 0 - static_cast<std::uint64_t>(signed_count) : static_cast<std::uint64_t>(signed_count);
  const std::uint64_t size = signed_count < 0 ? static_cast<std::uint64_t>(number()) : 0;
  const bool takes_bytes = collection.kind == Kind::map || !collection.parts[0]->is_empty;
  if (size > bytes_.rest().size() || (takes_bytes && count > bytes_.rest().size()))
    refuse("has a block count or size past its end");
  return count;
}

void Reader::skip(const Node& type) {
  switch (type.kind) {
    case Kind::null:
      return;
    case Kind::boolean:
      return void(take(1));
    case Kind::int32:
    case Kind::int64:
      return void(number());
    case Kind::float32:
      return void(take(4));
    case Kind::float64:
      return void(take(8));
    case Kind::enumeration:
      return void(index(type.names.size()));
    case Kind::fixed:
      return void(take(type.fixed_bytes));
    case Kind::bytes:
    case Kind::string:
      return void(text());
    case Kind::choice:
      return skip(*type.parts[index(type.parts.size())]);
    case Kind::record:
      for (const Node* field : type.filled_parts) skip(*field);
      return;
    case Kind::array:
    case Kind::map:
      while (std::uint64_t left = block(type)) {
        if (type.kind == Kind::array && type.parts[0]->is_empty) continue;
        for (; left > 0; --left) {
          if (type.kind == Kind::map) text();
          skip(*type.parts[0]);
        }
      }
  }
}

}  // namespace detoast::avro
