// The input is a byte that picks the modes and the modifier, and a value's text. It is tried as every type.

#include <array>

#include "connectors/postgres/values/debezium_values.h"
#include "connectors/postgres/values/topic_decoder.h"
#include "connectors/postgres/values/topic_values.h"
#include "connectors/postgres/values/value_reader.h"
#include "formats/debezium/decode/row_schemas.h"
#include "formats/json/json_index.h"
#include "tests/fuzz/fuzz.h"

namespace detoast {
namespace {

using postgres::Type;

std::vector<Type> all_types(std::int32_t modifier) {
  std::vector<Type> types;
  for (auto kind = Type::Kind::text; kind != Type::Kind::array; kind = Type::Kind(static_cast<int>(kind) + 1)) {
    types.push_back({.kind = kind, .name = "point", .modifier = modifier});
    types.push_back({.kind = Type::Kind::array, .element = std::make_shared<Type>(types.back())});
  }
  for (const char* name : {"box", "lseg", "path", "polygon", "circle", "line"}) {
    types.push_back({.kind = Type::Kind::geometry, .name = name});
  }
  for (const char* name : {"geometry", "sparsevec"}) types.push_back({.kind = Type::Kind::other, .name = name});
  types.push_back({.kind = Type::Kind::floating, .name = "float4"});
  return types;
}

}  // namespace

void fuzz(std::string_view input) {
  // No modifier, a precision or a length, and numeric(10,2).
  static const std::array types{all_types(-1), all_types(3), all_types((10 << 16) + 2 + 4)};
  if (input.empty()) return;
  const unsigned choice = static_cast<unsigned char>(input[0]);
  ValueModes modes{static_cast<DecimalMode>(choice % 3), static_cast<BinaryMode>(choice / 3 % 4), choice / 12 % 2 == 1};
  modes.time = static_cast<TimeMode>(choice / 5 % 6);
  modes.decimal_is_number = modes.interval_is_string = modes.hstore_is_map = modes.has_extension_structs =
      choice % 2 == 1;
  const std::string_view text = input.substr(1);
  Arena arena;
  static JsonIndex index;
  JsonValue key;
  accepts([&] { key = index.parse(arena.copy(text)); });
  for (const Type& type : types.at(choice / 24 % types.size())) {
    std::string out;
    accepts([&] { postgres::value_reader().read(type, text, arena); });
    accepts([&] { postgres::append_debezium_value(out, type, text, modes); });
    if (key.exists()) accepts([&] { postgres::key_text(type, key.raw()); });
    if (key.is_nothing()) continue;
    // What a topic's value becomes must be fit for the reader that a table sink uses.
    const ConnectSchema schema{static_cast<ConnectSchema::Kind>(choice % 8), choice % 3 == 0 ? connect_decimal : ""};
    const std::unique_ptr<ColumnDecoder> decoder =
        postgres::topic_decoder({.schema = choice < 128 ? nullptr : &schema, .sink = &type});
    std::string_view cell;
    if (accepts([&] { cell = decoder->decode(key.raw(), arena); }))
      require(accepts([&] { postgres::value_reader().read(decoder->type, cell, arena); }));
  }
  if (key.exists()) row_fields(text, choice % 2 == 0);
}

}  // namespace detoast
