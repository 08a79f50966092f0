#include "connectors/postgres/values/masks.h"

namespace detoast::postgres {

bool can_mask(const Type& type, const ColumnMask& mask) {
  if (mask.kind == ColumnMask::Kind::truncate)
    return type.kind == Type::Kind::text || type.kind == Type::Kind::uuid || type.kind == Type::Kind::bytea;
  return type.labels || type.name == "text" || type.name == "varchar" || type.name == "bpchar" || type.name == "name";
}

std::string_view masked_text(const Type& type, std::string_view text, const ColumnMask& mask, BinaryMode binary,
                             Arena& arena) {
  if (mask.kind == ColumnMask::Kind::constant) return arena.copy(std::string(mask.length, '*'));
  if (mask.is_hash()) return arena.copy(mask.hashed(text).value()).substr(0, type.size ? *type.size : SIZE_MAX);
  const std::size_t length = mask.length;
  if (type.kind == Type::Kind::bytea) {
    // In the modes that make a string of it, Debezium counts that string's characters.
    const std::size_t bytes = binary == BinaryMode::bytes ? length
                              : binary == BinaryMode::hex ? length / 2
                                                          : length / 4 * 3;
    return text.substr(0, 2 + 2 * bytes);
  }
  // Java would keep half of a character.
  const std::optional<std::string_view> cut = first_java_chars(text, length);
  return cut ? *cut : first_java_chars(text, length - 1).value();
}

}  // namespace detoast::postgres
