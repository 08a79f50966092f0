#include "connectors/postgres/lookup_query.h"

#include <fmt/core.h>

#include <algorithm>

#include "connectors/postgres/values/topic_values.h"
#include "connectors/postgres/visibility.h"
#include "processor/bytes.h"
#include "processor/value_codec.h"

namespace detoast::postgres {
namespace {

// The columns of the result.
constexpr int snapshot_column = 0;
constexpr int lsn_column = 1;
constexpr int first_value_column = 2;

}  // namespace

LookupQuery::LookupQuery(const LookupTarget& target, std::span<LookupRequest* const> requests) : target_(target) {
  const std::string_view key_columns = requests.front()->event->key_columns;
  for (ByteReader reader(key_columns, "a key's columns"); !reader.empty();) key_names_.emplace_back(reader.text());
  keys_.resize(key_names_.size());
  for (LookupRequest* request : requests) {
    const Event& event = *request->event;
    std::erase_if(request->cells, [&](std::size_t cell) { return !is_readable(event.cells[cell], event); });
    if (request->cells.empty() || event.key_columns != key_columns || !add_key(event)) continue;
    requests_.push_back(request);
    for (const std::size_t cell : request->cells) {
      const std::string_view name = event.cells[cell].name;
      if (std::ranges::count(columns_, name) == 0) columns_.emplace_back(name);
    }
  }
}

// The catalog is today's, and the event may be from before the column was dropped or given another type.
bool LookupQuery::is_readable(const Cell& cell, const Event& event) const {
  if (!target_.types.contains(cell.name)) return false;
  return event.stream == Stream::debezium || target_.table.column(cell.name)->type == Oid{cell.type};
}

bool LookupQuery::add_key(const Event& event) {
  Names values;
  for (const std::string& name : key_names_) {
    const auto cell = std::ranges::find(event.cells, name, &Cell::name);
    if (cell == event.cells.end() || !cell->has_value() || !is_readable(*cell, event)) return false;
    std::optional<std::string> text(cell->bytes);
    if (event.codec != nullptr)
      text = event.codec->to_json(static_cast<std::size_t>(cell - event.cells.begin()), cell->bytes);
    if (text && event.stream == Stream::debezium) text = key_text(target_.types.at(name), *text);
    if (!text || text->find('\0') != std::string::npos) return false;
    values.push_back(std::move(*text));
  }
  for (std::size_t i = 0; i < values.size(); ++i) keys_[i].push_back(std::move(values[i]));
  return !values.empty();
}

// Each request has a mask of the columns that it wants, so that no other large value is sent. A key that matches
// several rows matches none.
std::string LookupQuery::sql() const {
  std::string arrays = "$1::text[]";
  std::string names = "mask";
  std::string match = target_.row_filter.empty() ? "true" : "(" + target_.row_filter + ")";
  for (std::size_t i = 0; i < key_names_.size(); ++i) {
    arrays += fmt::format(", ${}::text[]", i + 2);
    names += fmt::format(", k{}", i);
    match += fmt::format(R"( AND {} OPERATOR({}.=) "detoast wanted".k{}::{})", quote_name(key_names_[i]),
                         quote_name(target_.types.at(key_names_[i]).schema), i,
                         target_.table.column(key_names_[i])->type_sql);
  }
  std::string inner;
  std::string outer;
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    inner += fmt::format(", {} AS c{}", quote_name(columns_[i]), i);
    outer += fmt::format(", CASE WHEN substr(mask, {}, 1) = '1' AND matches = 1 THEN c{} END", i + 1, i);
  }
  return fmt::format(
      R"(SELECT (SELECT pg_current_snapshot()), (SELECT pg_current_wal_insert_lsn()){}
           FROM unnest({}) WITH ORDINALITY AS "detoast wanted"({}, n)
                LEFT JOIN LATERAL (SELECT count(*) OVER () AS matches{} FROM {} WHERE {} LIMIT 1) AS found ON true
          ORDER BY n)",
      outer, arrays, names, inner, target_.table.from_sql(), match);
}

std::vector<std::string> LookupQuery::parameters() const {
  Names masks;
  for (const LookupRequest* request : requests_) {
    std::string& mask = masks.emplace_back(columns_.size(), '0');
    for (const std::size_t cell : request->cells) {
      mask[static_cast<std::size_t>(std::ranges::find(columns_, request->event->cells[cell].name) - columns_.begin())] =
          '1';
    }
  }
  std::vector<std::string> parameters{array_literal(masks)};
  for (const Names& values : keys_) parameters.push_back(array_literal(values));
  return parameters;
}

bool LookupQuery::saw(const Result& row, const LookupRequest& request) {
  const Event& event = *request.event;
  return is_visible(*event.xid, row.text(0, snapshot_column)) && event.lsn <= parse_lsn(row.text(0, lsn_column));
}

bool LookupQuery::answer(const Result& row, LookupRequest& request, Arena& arena) const {
  Event& event = *request.event;
  event.looked_up.read_at = parse_lsn(row.text(0, lsn_column));
  std::string encoded;
  for (const std::size_t index : request.cells) {
    const Cell& cell = event.cells[index];
    const Type& type = target_.types.find(cell.name)->second;
    const int column = first_value_column + static_cast<int>(std::ranges::find(columns_, cell.name) - columns_.begin());
    if (row.type(column) != type.base) return false;
    // A NULL here is a newer value than the event's, and "unchanged" must never turn into NULL.
    if (row.is_null(0, column)) continue;
    if (event.stream != Stream::debezium) {
      event.looked_up.values.push_back({index, arena.copy(row.text(0, column)), Encoding::postgres_text});
      continue;
    }
    encoded.clear();
    const std::optional<Encoding> encoding = encode_like_topic(encoded, type, cell, row.text(0, column));
    if (!encoding) continue;
    if (event.codec == nullptr) {
      event.looked_up.values.push_back({index, arena.copy(encoded), *encoding});
    } else if (const std::optional<std::string> bytes = event.codec->from_json(index, encoded)) {
      event.looked_up.values.push_back({index, arena.copy(*bytes), cell.encoding});
    }
  }
  return true;
}

}  // namespace detoast::postgres
