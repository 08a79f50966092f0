// The input is two texts, with a line's end between them. The first must not change what the index says of the second.

#include "tests/fuzz/fuzz.h"
#include "tests/unit/json_outline.h"

namespace detoast {

void fuzz(std::string_view input) {
  const std::string_view first = input.substr(0, input.find('\n'));
  const std::string_view second = input.substr(first.size());
  JsonIndex used;
  JsonIndex fresh;
  outline(used, first);
  require(outline(used, second) == outline(fresh, second));
}

}  // namespace detoast
