#include "connectors/postgres/lookup/lookup_query.h"

#include <fmt/core.h>

#include <algorithm>

#include "connectors/kit/topic_lookups.h"
#include "connectors/postgres/client/key_sql.h"
#include "connectors/postgres/client/visibility.h"
#include "connectors/postgres/lookup/message_key.h"
#include "connectors/postgres/values/topic_values.h"
#include "processor/base/bytes.h"
#include "processor/base/log.h"
#include "processor/model/value_codec.h"

namespace detoast::postgres {
namespace {

// The columns of the result.
constexpr int snapshot_column = 0;
constexpr int lsn_column = 1;
constexpr int settled_column = 2;
constexpr int first_value_column = 3;

// An update or a delete leaves its xid in the row that it replaces, and so does a lock, alone or in a multixact.
constexpr const char* row_is_settled = R"(
    xmax = 0 OR xmax = xmin OR (
      NOT mxid_age(xmax) BETWEEN 0 AND (SELECT mxid_age(datminmxid) FROM pg_database WHERE datname = current_database())
      AND age(xmax) > (SELECT age(pg_snapshot_xmin(pg_current_snapshot())::xid))))";

}  // namespace

// A message key need not be one row's, so a Debezium event is sought by the key that the table has.
LookupQuery::LookupQuery(const LookupTarget& target, std::span<LookupRequest* const> requests) : target_(target) {
  const Event& first = *requests.front()->event;
  const bool has_own_key = first.schema == nullptr && !target.table.row_key().empty();
  key_names_ = has_own_key ? target.table.row_key() : key_column_names(first.key_columns);
  keys_.resize(key_names_.size());
  for (LookupRequest* request : requests) {
    const Event& event = *request->event;
    std::erase_if(request->cells, [&](std::size_t cell) {
      return !is_readable(event.cells[cell], event) || shown_part(event.cells[cell]).shows_nothing();
    });
    if (request->cells.empty() || (!has_own_key && event.key_columns != first.key_columns) || !add_key(event)) continue;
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
  return event.schema == nullptr || target_.table.column(cell.name)->type == Oid{cell.type};
}

ShownPart LookupQuery::shown_part(const Cell& cell) const {
  const auto& [name, type] = *target_.types.find(cell.name);
  constexpr std::int32_t modifier_offset = 4;
  const bool is_string = type.name == "text" || type.name == "varchar" || type.name == "bpchar";
  const auto max_length = static_cast<std::size_t>(std::max(type.modifier - modifier_offset, 0));
  ShownPart shown =
      shown_.try_emplace(name, target_.connector, target_.table.label(), name, is_string, max_length).first->second;
  shown.limit_by(cell);
  return shown;
}

std::optional<std::string> LookupQuery::key_text_of(const Event& event, const std::string& name) const {
  const auto cell = std::ranges::find(event.cells, name, &Cell::name);
  if (cell == event.cells.end() || !cell->has_value() || !is_readable(*cell, event)) return std::nullopt;
  if (event.schema != nullptr) return std::string(cell->bytes);
  const Type& type = target_.types.at(name);
  const bool is_shifted = target_.connector != nullptr && target_.connector->transforms.changes_times &&
                          type.kind >= Type::Kind::date && type.kind <= Type::Kind::timestamptz;
  const std::optional<std::string> json =
      event.topic.codec == nullptr
          ? std::string(cell->bytes)
          : event.topic.codec->to_json(static_cast<std::size_t>(cell - event.cells.begin()), cell->bytes);
  return json && !is_shifted && shown_part(*cell).shows_all() ? key_text(type, *json) : std::nullopt;
}

bool LookupQuery::add_key(const Event& event) {
  Names values;
  for (const std::string& name : key_names_) {
    std::optional<std::string> text = key_text_of(event, name);
    if (!text || text->find('\0') != std::string::npos) {
      log::warn_once(
          fmt::format("rows of {} cannot be looked up: its events lack {}, a column of its key, or have it "
                      "masked or in a form that can be read in several ways",
                      target_.table.label(), name));
      return false;
    }
    values.push_back(std::move(*text));
  }
  for (std::size_t i = 0; i < values.size(); ++i) keys_[i].push_back(std::move(values[i]));
  return !values.empty();
}

// Each request has a mask of the columns that it wants, so that no other large value is sent. A key that matches
// several rows matches none.
std::string LookupQuery::sql(std::string_view log_end_sql) const {
  std::vector<KeyPart> parts;
  for (const std::string& name : key_names_) {
    const Type& type = target_.types.at(name);
    parts.push_back(key_part(type, quote_name(name), cast_to(type, KeyArrays::value(parts.size()))));
  }
  const std::string match = key_equals(parts) + (target_.row_filter.empty() ? "" : " AND (" + target_.row_filter + ")");
  // parameters() gives their values.
  const KeyArrays arrays(std::vector<Names>(key_names_.size()), 2);
  const bool lacks_xids = std::ranges::any_of(requests_, [](const auto* request) { return !request->event->xid; });
  std::string inner;
  std::string outer;
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    inner += fmt::format(", {} AS c{}", quote_name(columns_[i]), i);
    outer += fmt::format(", CASE WHEN substr(mask, {}, 1) = '1' AND matches = 1 THEN c{} END", i + 1, i);
  }
  return fmt::format(
      R"(SELECT (SELECT pg_current_snapshot()), (SELECT {}), settled{}
           FROM unnest($1::text[], {}) WITH ORDINALITY AS {}(mask, {}, n)
                LEFT JOIN LATERAL (SELECT count(*) OVER () AS matches, {} AS settled{} FROM {} WHERE {} LIMIT 1) AS found ON true
          ORDER BY n)",
      log_end_sql, outer, arrays.arguments, KeyArrays::alias, arrays.names, lacks_xids ? row_is_settled : "true", inner,
      target_.table.from_sql(), match);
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
  // Without an xid: had the event's transaction been unseen, it would have been replacing the row that was found.
  const bool is_seen =
      event.xid ? is_visible(*event.xid, row.text(0, snapshot_column)) : row.text(0, settled_column) != "f";
  return is_seen && event.lsn <= parse_lsn(row.text(0, lsn_column));
}

bool LookupQuery::answer(const Result& row, LookupRequest& request, Arena& arena) const {
  Event& event = *request.event;
  event.looked_up.read_at = parse_lsn(row.text(0, lsn_column));
  for (const std::size_t index : request.cells) {
    const Cell& cell = event.cells[index];
    const Type& type = target_.types.find(cell.name)->second;
    const int column = first_value_column + static_cast<int>(std::ranges::find(columns_, cell.name) - columns_.begin());
    if (row.type(column) != Oid{type.id}) return false;
    // A NULL here is a newer value than the event's, and "unchanged" must never turn into NULL.
    if (row.is_null(0, column)) continue;
    if (event.schema != nullptr) {
      event.looked_up.values.push_back({index, arena.copy(row.text(0, column)), Encoding::postgres_text});
      continue;
    }
    std::string encoded;
    const std::optional<Encoding> encoding = encode_like_topic(encoded, type, cell, row.text(0, column));
    if (encoding) add_looked_up_json(event, index, std::move(encoded), *encoding, shown_part(cell), arena);
  }
  return true;
}

}  // namespace detoast::postgres
