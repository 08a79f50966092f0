#pragma once

#include "connectors/ndjson/line_parser.h"
#include "formats/offload/offloader.h"

namespace detoast {

/// Turns the references of offloaded values in a line back into the values.
class LineResolver {
 public:
  explicit LineResolver(Offloader& offloader) : offloader_(offloader) {}

  /// For the line that ends `out` and starts at `start`. If it throws, `out` ends at `start`.
  void resolve(std::string& out, std::size_t start);

 private:
  void resolve_row(JsonValue row, const std::optional<std::vector<std::string>>& columns, Event& event);
  void drop_header(Line& line);

  Offloader& offloader_;
  LineParser parser_;
  JsonIndex headers_;
  Arena arena_;
};

}  // namespace detoast
