#include "connectors/postgres/values/masks.h"

namespace detoast::postgres {

bool can_mask(const Type& type, const ColumnMask& mask) {
  if (mask.kind == ColumnMask::Kind::truncate)
    return type.kind == Type::Kind::text || type.kind == Type::Kind::uuid || type.kind == Type::Kind::bytea;
  return type.labels || type.name == "text" || type.name == "varchar" || type.name == "bpchar" || type.name == "name";
}

std::string_view masked_text(const Type& type, std::string_view text, const ColumnMask& mask, BinaryMode binary,
                             Arena& arena) {
  if (type.kind == Type::Kind::bytea) return text.substr(0, 2 + 2 * mask.kept_bytes(binary));
  return mask.applied(text, type.size, arena);
}

}  // namespace detoast::postgres
