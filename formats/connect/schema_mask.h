#pragma once

#include <nlohmann/json_fwd.hpp>

#include <cstdint>

#include "processor/model/event.h"

namespace detoast {

/// What the parameters of a field's schema say that the connector hides. They do not say how a mask is made.
struct SchemaMask {
  static SchemaMask of(const nlohmann::json& parameters);

  /// Returns true if there is any.
  bool put_on(Cell& cell) const {
    cell.truncated_to = truncated_to;
    cell.masking = is_masked ? Masking::hidden : Masking::none;
    return is_masked || truncated_to > 0;
  }

  std::uint32_t truncated_to = 0;
  bool is_masked = false;
};

}  // namespace detoast
