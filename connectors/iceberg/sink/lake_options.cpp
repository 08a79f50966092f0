#include "connectors/iceberg/sink/lake_options.h"

#include <fmt/core.h>

#include <algorithm>
#include <regex>

#include "connectors/kit/options/pipeline_settings.h"
#include "detoast/error.h"
#include "processor/base/log.h"
#include "statestore/state_folder.h"

namespace detoast::iceberg {
namespace {

constexpr std::size_t min_memory_bytes = 192 * mebibyte;

Properties properties_in(const Arguments& arguments) {
  constexpr std::array<std::string_view, 17> known{"warehouse",
                                                   "prefix",
                                                   "token",
                                                   "credential",
                                                   "oauth2-server-uri",
                                                   "scope",
                                                   "ssl-ca",
                                                   "ssl-cert",
                                                   "ssl-key",
                                                   "progress-table",
                                                   "client.region",
                                                   "s3.region",
                                                   "s3.endpoint",
                                                   "s3.access-key-id",
                                                   "s3.secret-access-key",
                                                   "s3.session-token",
                                                   "s3.path-style-access"};
  Properties properties;
  for (const std::string& text : arguments.texts(property_option.name)) {
    const std::size_t equals = text.find('=');
    const std::string name = text.substr(0, equals);
    const bool has_control = std::ranges::any_of(text, [](unsigned char c) { return c < ' '; });
    if (equals == 0 || equals == std::string::npos || has_control)
      throw Error(ErrorKind::usage, arguments.shown(property_option.name) + " is not one line of the form NAME=VALUE",
                  "Write it like warehouse=analytics");
    if (std::ranges::count(known, name) == 0 && !name.starts_with("header."))
      log::warn_once(fmt::format("--iceberg-property {:.40} has no effect, since detoast has no such setting", name));
    properties[name] = text.substr(equals + 1);
  }
  return properties;
}

}  // namespace

std::vector<Option> lake_options() {
  constexpr auto repeated = Option::Count::repeated;
  return {{"commit-every", "TIME", "how often Iceberg's tables get a commit; 60s by default"},
          {"iceberg-mode", "mirror|history", "keep one row for each key, which is the default, or append each change"},
          {"partition-by", "[TABLE:]SPEC",
           "how new Iceberg tables are partitioned, such as orders:day(made),bucket(8,id)", nullptr, repeated},
          {"string-columns", "[TABLE:]COL,...", "columns that Iceberg stores as text, whatever their type", nullptr,
           repeated},
          file_size_option,
          {"file-rows", "COUNT", "the most rows that an Iceberg data file gets"}};
}

QualifiedName table_named(const std::string& text, std::string_view option) {
  const std::size_t dot = text.rfind('.');
  if (dot == std::string::npos || dot == 0 || dot + 1 == text.size())
    throw Error(ErrorKind::usage, fmt::format("{} does not name a table with its namespace", option),
                "Write it as NAMESPACE.TABLE");
  return {text.substr(0, dot), text.substr(dot + 1)};
}

PartitionRule::PartitionRule(const std::string& text) {
  constexpr std::size_t max_bytes = 1000;
  const Error malformed(ErrorKind::usage, fmt::format("--partition-by has a part that cannot be read: {:.200}", text),
                        "Write each as COLUMN, year(COLUMN), month(COLUMN), day(COLUMN), hour(COLUMN), "
                        "bucket(N,COLUMN) or truncate(N,COLUMN), with commas between");
  if (text.size() > max_bytes) throw Error(malformed);
  const std::size_t colon = text.rfind(':');
  if (colon != std::string::npos) table.emplace(text.substr(0, colon));
  // A transform with its size and its column, or a column alone.
  const std::regex part(
      R"re( *(?:([a-zA-Z]+) *\( *(?:([0-9]{1,9}) *, *)?"?([^(),"]*?)"? *\)|"?([^(),"]+?)"?) *(?:,|$))re");
  auto at = text.begin() + static_cast<std::ptrdiff_t>(colon + 1);
  for (std::smatch found; at != text.end() || parts.empty(); at = found[0].second) {
    if (!std::regex_search(at, text.end(), found, part, std::regex_constants::match_continuous)) throw Error(malformed);
    std::string name = found[1].matched ? found.str(1) : "identity";
    std::ranges::transform(name, name.begin(), [](unsigned char c) { return static_cast<char>(std::tolower(c)); });
    // Spark has them in the plural too.
    if (name.ends_with('s')) name.pop_back();
    parts.push_back({Transform::parse(found[2].matched ? fmt::format("{}[{}]", name, found.str(2)) : name),
                     found.str(found[1].matched ? 3 : 4)});
    if (parts.back().transform.kind >= Transform::Kind::none) throw Error(malformed);
  }
}

LakeOptions::LakeOptions(const Arguments& arguments)
    : url(arguments.text("sink")),
      properties(properties_in(arguments)),
      string_columns("--string-columns", arguments.texts("string-columns")) {
  if (properties.contains("progress-table"))
    progress_table = table_named(properties["progress-table"], "--iceberg-property progress-table");
  keeps_history = arguments.has("iceberg-mode") && arguments.choice("iceberg-mode", {"mirror", "history"}) == 1;
  if (arguments.has("commit-every")) commit_every = arguments.duration("commit-every");
  for (const std::string& text : arguments.texts("partition-by")) partition_rules.emplace_back(text);
  if (arguments.has("file-rows")) limits.rows = static_cast<std::int64_t>(arguments.count("file-rows", 1, INT64_MAX));
  if (arguments.has("file-size"))
    limits.size_bytes = static_cast<std::int64_t>(arguments.size_bytes("file-size", mebibyte, 4096 * mebibyte));
  if (arguments.has("state")) folder = std::filesystem::path(arguments.text("state")) / sink_folder_name;
  if (!arguments.has("memory")) return;
  const std::size_t memory_bytes = arguments.size_bytes("memory", 0, SIZE_MAX);
  if (memory_bytes < min_memory_bytes)
    throw Error(ErrorKind::usage, "--memory is too small for an Iceberg sink",
                fmt::format("Give at least --memory {}MiB", min_memory_bytes / mebibyte));
  // The pipeline has half of it, and Arrow's libraries take some 40 MiB.
  const std::size_t spare_bytes = memory_bytes / 2 - 40 * mebibyte;
  index_bytes = spare_bytes / 3;
  sorting_bytes = std::min(spare_bytes / 6, 256 * mebibyte);
  limits.group_bytes = std::min(spare_bytes / 10, 128 * mebibyte);
}

const PartitionRule* LakeOptions::partitioning_of(const TableSchema& schema) const {
  const auto is_there = [&](const PartitionRule::Part& part) {
    return schema.find_column(part.column) || (keeps_history && part.column.starts_with('_'));
  };
  auto found = std::ranges::find_if(partition_rules, [&](const PartitionRule& rule) {
    return rule.table && rule.table->names_label(schema.identity->label);
  });
  if (found == partition_rules.end())
    found = std::ranges::find_if(partition_rules, [&](const PartitionRule& rule) {
      return !rule.table && std::ranges::all_of(rule.parts, is_there);
    });
  return found == partition_rules.end() ? nullptr : &*found;
}

bool LakeOptions::is_string_column(const TableSchema& schema, std::size_t column) const {
  if (string_columns.empty()) return false;
  std::vector<std::string_view> names;
  names.reserve(schema.columns.size());
  for (const ColumnSchema& one : schema.columns) names.emplace_back(one.name);
  return select_columns(string_columns.all({schema.identity->label}), names)[column];
}

}  // namespace detoast::iceberg
