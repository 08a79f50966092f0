#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "formats/debezium/markers.h"

namespace detoast::sql {

/// The name of a trigger or function that detoast makes, by which it knows them as its own. The name alone carries the
/// format's version, since dumps and migration tools drop comments. docs/state-format.md describes it.
struct GuardName {
  /// `place` tells it from all others in the schema, and `stem` helps a reader to.
  static GuardName make(std::string_view stem, std::string_view place, const Markers& markers, std::string_view body);
  /// Nothing for a name that is not ours. Throws for that of a newer detoast.
  static std::optional<GuardName> parse(std::string_view name);
  /// At most 62 lower-case letters, digits and underscores.
  std::string text() const;

  std::string stem;
  std::string place_hash;
  std::string marker_hash;
  std::string body_hash;
};

}  // namespace detoast::sql
