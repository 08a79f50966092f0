#pragma once

#include "formats/debezium/draft/transforms.h"

namespace detoast {

/// Debezium's outbox EventRouter. The names are those of columns.
struct EventRouter {
  struct Placement {
    enum class Place : std::uint8_t { header, envelope, partition };

    std::string column;
    Place place = Place::header;
    std::string name;
  };

  /// Throws ErrorKind::usage for a table that lacks a column, and ErrorKind::input for an update that is to stop it.
  bool operator()(Draft& draft) const;

  /// For errors, such as "transforms.outbox".
  std::string name;
  RegexRouting routing;
  std::string id, key, payload, route;
  /// Empty for none.
  std::string timestamp;
  std::vector<Placement> placements;
  bool needs_placed_columns = true;
  bool stops_at_update = false;
  bool empty_payload_is_tombstone = false;
  bool replaces_nulls = false;
  std::optional<Inference> expansion;
};

}  // namespace detoast
