#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace detoast {

/// Debezium's `schema.name.adjustment.mode` and `field.name.adjustment.mode`: what becomes of a character that Avro
/// does not allow in a name.
enum class NameMode : std::uint8_t {
  none,
  avro,          ///< An underscore. A leading digit gets one before it.
  avro_unicode,  ///< Its code, such as _u00e9. That goes for underscores too.
};

/// Its dots stay.
std::string schema_name(std::string_view text, NameMode mode);
std::string field_name(std::string_view text, NameMode mode);

}  // namespace detoast
