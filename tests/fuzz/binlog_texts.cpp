// The input is a statement, a set of GTIDs, a stored note, and binary JSON with a patch after its last 0xFF.

#include "connectors/mysql/binlog/statements.h"
#include "connectors/mysql/capture/captured_table.h"
#include "connectors/mysql/capture/place.h"
#include "connectors/mysql/values/json_binary.h"
#include "connectors/mysql/values/json_patch.h"
#include "tests/fuzz/fuzz.h"

namespace detoast {

void fuzz(std::string_view input) {
  for (const bool is_ansi : {false, true}) mysql::effects_of({input, is_ansi, !is_ansi}, "shop");
  mysql::quoted_texts_in(input);
  if (const std::optional<mysql::GtidSet> set = mysql::GtidSet::parse(input)) {
    const std::optional<mysql::GtidSet> again = mysql::GtidSet::parse(set->text());
    require(again && again->contains(*set) && set->contains(*again) && again->encoded() == set->encoded());
  }
  accepts([&] { mysql::Place::parse(input); });
  accepts([&] { mysql::TableNote::parse(input); });
  const std::size_t split = input.rfind('\xFF');
  std::string text;
  mysql::append_json_text(text, input.substr(0, split));
  mysql::patched_json(text, input.substr(split + 1));
}

}  // namespace detoast
