#include "formats/connect/schema_mask.h"

#include <nlohmann/json.hpp>

#include <charconv>

namespace detoast {

SchemaMask SchemaMask::of(const nlohmann::json& parameters) {
  SchemaMask mask{.is_masked = parameters.contains("masked")};
  if (const auto length = parameters.find("truncateLength"); length != parameters.end() && length->is_string()) {
    const auto& digits = length->get_ref<const std::string&>();
    std::from_chars(digits.data(), digits.data() + digits.size(), mask.truncated_to);
  }
  return mask;
}

}  // namespace detoast
