#include "formats/debezium/encode/bad_bytes.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "detoast/error.h"
#include "formats/json/json_index.h"
#include "processor/base/codes.h"
#include "processor/model/table_schema.h"

namespace detoast {
namespace {

bool has_bad_byte(const Event& event, const std::vector<Cell>& row, const Cell& cell) {
  const ColumnType& type = event.schema->columns[static_cast<std::size_t>(&cell - row.data())].type;
  return cell.has_value() && type.kind != ColumnType::Kind::bytea && !is_utf8(cell.bytes);
}

std::string mended_text(std::string_view text) {
  std::string mended;
  while (!text.empty()) {
    const auto first = static_cast<unsigned char>(text[0]);
    const std::string_view character = text.substr(0, static_cast<std::size_t>(std::max(std::countl_one(first), 1)));
    const bool is_sound = first < 0x80 || is_utf8(character);
    mended += is_sound ? std::string(character) : first == 0xFF ? "\uFFFD" : fmt::format("\uFFFD{:02x}", first);
    text.remove_prefix(is_sound ? character.size() : 1);
  }
  return mended;
}

}  // namespace

void check_texts(const Event& event) {
  for (const std::vector<Cell>* row : {&event.cells, &event.old_cells}) {
    const auto cell = std::ranges::find_if(*row, [&](const Cell& one) { return has_bad_byte(event, *row, one); });
    if (cell == row->end()) continue;
    throw Error(ErrorKind::input, fmt::format("{} of {} has a byte with no UTF-8 form", cell->name, event.table.label),
                "Mend the value in the source. A change that is in its log keeps the byte, so it must also be set "
                "aside, or its table parked with --on-table-error park")
        .coded(codes::bad_encoding);
  }
}

void mend_texts(Event& event, Arena& arena) {
  for (std::vector<Cell>* row : {&event.cells, &event.old_cells}) {
    for (Cell& cell : *row) {
      if (has_bad_byte(event, *row, cell)) cell.bytes = arena.copy(mended_text(cell.bytes));
    }
  }
}

}  // namespace detoast
