#include "connectors/kit/tables/target_names.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

namespace detoast {
namespace {

std::string with_source_part(std::string part, const std::string& source) {
  const std::size_t star = part.find('*');
  return star == std::string::npos ? part : part.replace(star, 1, source);
}

}  // namespace

TargetNames::TargetNames(SinkDatabase& database, const std::vector<std::string>& mappings) : database_(database) {
  for (const std::string& mapping : mappings) {
    const auto [from, to] = split_mapping(mapping);
    mappings_.push_back({from, database.read_name(TablePattern(to))});
  }
}

std::vector<QualifiedName> TargetNames::place(const std::vector<QualifiedName>& sources, bool is_all) {
  std::vector<QualifiedName> names;
  names.reserve(sources.size());
  for (const QualifiedName& source : sources) names.push_back(database_.default_name(source));
  std::vector<bool> is_mapped(names.size());
  // MySQL has no schema that all databases share. Of a relay's tables, only one is known at a time.
  const bool has_one_schema =
      is_all && !sources.empty() &&
      std::ranges::count(sources, sources[0].schema, &QualifiedName::schema) == std::ssize(sources);
  for (const auto& [from, to] : mappings_) {
    const std::vector<std::size_t> matches =
        TablePattern(from).select(sources, has_one_schema ? sources[0].schema : "public");
    if (matches.empty() && is_all)
      throw Error(ErrorKind::usage, fmt::format("--map names {}, which is not captured", from),
                  "Check it against --table");
    for (const std::size_t i : matches) {
      if (is_mapped[i]) continue;
      is_mapped[i] = true;
      names[i] = {with_source_part(to.schema, sources[i].schema), with_source_part(to.name, sources[i].name)};
    }
  }
  for (std::size_t i = 0; i < names.size(); ++i) {
    std::string sql = database_.table_sql(names[i]);
    if (database_.ignores_case_of_tables())
      std::ranges::transform(sql, sql.begin(), [](unsigned char c) { return static_cast<char>(std::tolower(c)); });
    const QualifiedName& owner = taken_.try_emplace(sql, sources[i]).first->second;
    if (owner == sources[i]) continue;
    throw Error(
        ErrorKind::usage,
        fmt::format("two tables would go to {} in the sink, where a truncate of one would empty both: {} and {}",
                    label_of(names[i]), label_of(owner), label_of(sources[i])),
        "Give each its own with --map");
  }
  return names;
}

}  // namespace detoast
