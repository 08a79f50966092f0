#pragma once

#include <map>
#include <string>
#include <vector>

#include "connectors/kit/tables/sink_database.h"

namespace detoast {

/// Gives each source table its name in the sink, by --map.
class TargetNames {
 public:
  TargetNames(SinkDatabase& database, const std::vector<std::string>& mappings);

  /// For tables that have no name yet. Throws ErrorKind::usage if two would get the same or, with `is_all`, if a --map
  /// matches none of them.
  std::vector<QualifiedName> place(const std::vector<QualifiedName>& sources, bool is_all);

 private:
  struct Mapping {
    std::string from;
    QualifiedName to;
  };

  SinkDatabase& database_;
  std::vector<Mapping> mappings_;
  /// The source that has each name.
  std::map<std::string, QualifiedName> taken_;
};

}  // namespace detoast
