// The input is one message.

#include "connectors/postgres/capture/pgoutput.h"

#include "connectors/postgres/client/code_page.h"
#include "processor/base/bytes.h"
#include "tests/fuzz/fuzz.h"

namespace detoast {
namespace {

namespace pgoutput = postgres::pgoutput;

void check_message(std::string_view input) {
  const pgoutput::Message message = pgoutput::parse(input);
  const auto* const change = std::get_if<pgoutput::Change>(&message);
  if (change == nullptr) return;
  std::vector<pgoutput::TupleValue> values;
  for (const std::string_view tuple : {change->old_tuple, change->new_tuple}) {
    if (tuple.empty()) continue;
    const std::size_t count = ByteReader(tuple, "a tuple").u16();
    pgoutput::read_tuple(tuple, count, values);
    require(values.size() == count);
    for (const pgoutput::TupleValue& value : values) {
      require(value.text.empty() || (value.text.begin() >= input.begin() && value.text.end() <= input.end()));
    }
  }
}

}  // namespace

void fuzz(std::string_view input) {
  check_message(pgoutput::converted(input, *postgres::CodePage::of("WIN1252")));
  check_message(input);
}

}  // namespace detoast
