#include "sql/postgres/column_forms.h"

#include <fmt/core.h>

#include <algorithm>

#include "connectors/postgres/values/temporal.h"
#include "processor/base/bytes.h"
#include "processor/base/joined.h"
#include "sql/postgres/literals.h"

namespace detoast::sql {
namespace {

using Kind = postgres::Type::Kind;

// A value of at most 24 bytes, its header included, is never moved out of line.
constexpr std::int32_t max_inline_characters = 5;
constexpr std::int32_t max_inline_digits = 32;
constexpr std::int32_t max_inline_bits = 128;
constexpr std::int32_t modifier_offset = 4;

/// What sinks write into a column of some type for an unchanged value.
struct MarkerInputs {
  /// The first is the one that Debezium's JDBC sink writes. Empty if the type has no marker.
  std::vector<std::string> inputs;
  /// What to cast the column to, to compare it exactly.
  std::string compared_as = "text";
};

bool is_json(std::string_view name) { return name == "json" || name == "jsonb"; }
bool is_string(std::string_view name) { return name == "text" || name == "varchar" || name == "bpchar"; }

bool is_never_withheld(const postgres::Type& type, std::string_view name) {
  if (!type.is_variable_length || name == "inet" || name == "cidr") return true;
  if (type.kind == Kind::text && name.ends_with("range")) return name != "numrange";
  if (type.modifier < 0) return false;
  if (type.kind == Kind::numeric) return (type.modifier - modifier_offset) >> 16 <= max_inline_digits;
  if (type.kind == Kind::bits) return type.modifier <= max_inline_bits;
  return is_string(name) && type.modifier - modifier_offset <= max_inline_characters;
}

std::string bytea_text(const Markers& markers) {
  std::string text = "\\x";
  append_hex(text, markers.bytes());
  return text;
}

MarkerInputs array_arrivals(const postgres::Type& element, std::string_view name, const Markers& markers) {
  using postgres::array_literal;
  if (is_string(name)) return {{array_literal({markers.text()})}, "text[]::text"};
  if (is_json(name)) return {{array_literal({markers.text()}), array_literal({markers.json(MarkerForm::text)})}};
  if (element.kind == Kind::bytea) return {{array_literal({bytea_text(markers)})}, "bytea[]"};
  if (element.kind == Kind::uuid) return {{array_literal({markers.uuid()})}};
  if (name != "int4" && name != "int8" && element.kind != Kind::date) return {};
  std::vector<std::string> elements;
  for (const char byte : markers.bytes()) {
    const int number = static_cast<std::uint8_t>(byte) - (static_cast<std::uint8_t>(byte) >= 0x80 ? 0x100 : 0);
    elements.push_back(element.kind == Kind::date ? postgres::date_text(number) : std::to_string(number));
  }
  return {{array_literal(elements)}, element.kind == Kind::date ? "date[]" : "text"};
}

MarkerInputs scalar_arrivals(const postgres::Type& type, std::string_view name, const Markers& markers) {
  // The JDBC sink makes a json column of an hstore.
  if (is_json(name)) return {{markers.text(), markers.json(MarkerForm::text), markers.json(MarkerForm::hstore_map)}};
  if (type.kind == Kind::text) return {{markers.text()}};
  if (type.kind == Kind::bytea) return {{bytea_text(markers)}, "bytea"};
  if (type.kind != Kind::hstore) return {};
  return {{fmt::format("{0}=>{0}", postgres::quote_element(markers.text()))}};
}

/// Text compares by its length first. Any other cast would fetch a large value, so its stored size is asked before.
std::vector<std::string> test_parts(const MarkerInputs& arrivals, const std::vector<std::string>& forms, bool is_cheap,
                                    std::size_t max_bytes) {
  const bool as_text = arrivals.compared_as.ends_with("text");
  const std::string list = joined(forms, ", ", postgres_literal);
  const std::string comparison = fmt::format("::{}{} {}", arrivals.compared_as, as_text ? " COLLATE \"C\"" : "",
                                             forms.size() == 1 ? "= " + list : "IN (" + list + ")");
  if (is_cheap) return {"", comparison};
  return {"pg_column_size(", fmt::format(") <= {} AND ", max_bytes), comparison};
}

}  // namespace

const ColumnForms::TypeName& ColumnForms::name_of(postgres::Oid oid) {
  if (const auto known = names_.find(oid); known != names_.end()) return known->second;
  const postgres::Result row = connection_.query(
      "SELECT typname, format('%s.%I', typnamespace::regnamespace, typname) FROM pg_type WHERE oid = $1",
      {to_string(oid)});
  return names_[oid] = {row.string(0, 0), row.string(0, 1)};
}

const std::optional<std::string>& ColumnForms::cast(const std::string& value, const std::string& type,
                                                    const std::string& as) {
  const std::string sql = fmt::format("SELECT {}::{}::{}", postgres_literal(value), type, as);
  const auto [known, is_new] = casts_.try_emplace(sql);
  if (!is_new || value.find('\0') != std::string::npos) return known->second;
  try {
    known->second = connection_.query(sql).string(0, 0);
  } catch (const postgres::ServerError& error) {
    // Types from extensions report bad input as a syntax error, or an internal one.
    if (!error.is("22") && !error.is("23") && !error.is("42601") && !error.is("XX000") && !error.is("P0")) throw;
  }
  return known->second;
}

std::string ColumnForms::complete(Column& column, postgres::Oid oid, std::int32_t modifier, const Markers& markers) {
  const postgres::Type type = types_.describe(connection_, oid, modifier);
  const std::string& name = name_of(postgres::Oid{type.id}).bare;
  column.cast = name_of(postgres::Oid{type.id}).sql;
  column.described_type = type;
  if (type.kind == Kind::bytea) column.form = ValueForm::bytes;
  if (is_string(name) || is_json(name)) column.form = ValueForm::text;
  if (is_never_withheld(type, name)) return {};

  const std::string& element = type.element ? name_of(postgres::Oid{type.element->id}).bare : name;
  const MarkerInputs arrivals =
      type.element ? array_arrivals(*type.element, element, markers) : scalar_arrivals(type, name, markers);
  if (arrivals.inputs.empty()) {
    column.guard_limit = GuardLimit::no_marker;
    return {};
  }
  if (is_string(element) && type.modifier >= 0)
    column.max_length = static_cast<std::size_t>(type.modifier - modifier_offset);

  std::vector<std::string> forms;
  for (const std::string& input : arrivals.inputs) {
    const std::optional<std::string>& form = cast(input, column.cast, arrivals.compared_as);
    // A cast to the declared type cuts a long text short, and applies a domain's checks.
    if (form && cast(input, column.type, arrivals.compared_as) == form) {
      if (std::ranges::count(forms, *form) == 0) forms.push_back(*form);
    } else if (&input == arrivals.inputs.data()) {
      const bool is_short = form && column.max_length > 0 && column.max_length < markers.text().size();
      column.guard_limit = !form && is_json(element) ? GuardLimit::not_json
                           : is_short                ? GuardLimit::too_short
                                                     : GuardLimit::refused;
    }
  }
  const bool is_cheap = name == "text" || name == "varchar" || name == "citext" || name == "bytea";
  const std::size_t padding_bytes = element == "bpchar" ? column.max_length : 0;
  if (!forms.empty())
    column.test_parts = test_parts(arrivals, forms, is_cheap, 64 + 12 * markers.bytes().size() + padding_bytes);
  return arrivals.inputs[0];
}

}  // namespace detoast::sql
