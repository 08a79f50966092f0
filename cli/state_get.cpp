#include <fmt/core.h>

#include "cli/commands.h"
#include "cli/state_view.h"
#include "formats/json/json_index.h"
#include "formats/json/json_text.h"
#include "processor/base/report.h"

namespace detoast::cli {
namespace {

/// A key as capture stores it, and as relay and enrich do. Throws if it lacks one of the key's columns.
std::vector<std::string> stored_forms(const ColumnList& list, JsonValue key, Arena& arena) {
  std::string as_text;
  std::string as_json;
  if (list.key_columns.empty()) append_canonical(as_json, key.raw());
  for (ByteReader names(list.key_columns, "a key's columns"); !names.empty();) {
    const std::string_view name = names.text();
    const JsonValue part = key[name];
    if (!part.exists())
      throw Error(ErrorKind::usage, fmt::format("--key lacks {}, a column of the table's key", name),
                  R"(Write it like '{"id":1}')");
    const std::string_view raw = part.raw() == "true" ? "t" : part.raw() == "false" ? "f" : part.raw();
    put_text(as_text, part.is(JsonType::string) ? part.text(arena) : raw);
    append_canonical(as_json += as_json.empty() ? "" : ",", part.raw());
  }
  return {as_text, as_json};
}

std::string value_json(const Inspection::Value& value) {
  if (fits(value.encoding, Encoding::json_any)) return R"("value":)" + value.bytes;
  if (value.encoding == Encoding::postgres_text || (value.encoding == Encoding::mysql_text && is_utf8(value.bytes)))
    return R"("value":)" + json_string(value.bytes);
  std::string text = R"("base64":")";
  append_base64(text, value.bytes);
  return text + '"';
}

// Put together by hand, since a parser would round the numbers in a value.
std::string row_json(const Table& table, const std::vector<Inspection::Value>& values) {
  std::string text = fmt::format(R"({{"table":{},"partition":{},"columns":{{)", json_string(table.label),
                                 table.scope.empty() ? "null" : json_string(table.scope));
  for (const Inspection::Value& value : values) {
    text += fmt::format(R"({}{}:{{"bytes":{},{})", &value == values.data() ? "" : ",", json_string(value.column),
                        value.bytes.size(), value_json(value));
    text +=
        value.exact_from.lsn == Lsn{} ? "}" : fmt::format(R"(,"exact_from":"{}"}})", to_string(value.exact_from.lsn));
  }
  return text + "}}\n";
}

int run_state_get(const Arguments& arguments) {
  const std::string name = arguments.text("table");
  Arena arena;
  JsonIndex index;
  JsonValue key;
  try {
    key = index.parse(arena.copy(arguments.text("key")));
  } catch (const Error&) {
    throw Error(ErrorKind::usage, "--key is not JSON", R"(Write it like '{"id":1}')");
  }
  std::string rows;
  bool has_table = false;
  inspect(arguments.text("state"), [&](Store&, Inspection& state) {
    rows.clear();
    for (const auto& [stored, table] : state.tables()) {
      if (!TablePattern(name).names_label(table.label)) continue;
      has_table = true;
      if (table.lists.empty()) continue;
      for (const std::string& form : stored_forms(table.lists.begin()->second, key, arena)) {
        if (const auto values = state.values_of(table, form)) rows += row_json(table, *values);
      }
    }
  });
  if (!has_table)
    throw Error(ErrorKind::failed, fmt::format("the state has no table {}", name),
                "detoast status lists those that it has");
  if (rows.empty()) {
    throw Error(ErrorKind::failed, fmt::format("the state has no values of that row of {}", name),
                "It keeps none of small rows. For capture, give the key's values as the source prints them");
  }
  print(rows);
  return 0;
}

}  // namespace

Command state_get_command() {
  return {"state get",
          "Show the stored values of one row, as JSON.",
          "--state DIR --table SCHEMA.TABLE --key JSON",
          R"(detoast state get --state ./state --table public.products --key '{"id":1}')",
          {state_option,
           {"table", "SCHEMA.TABLE", "the row's table", nullptr, Option::Count::required},
           {"key", "JSON", "the row's key", nullptr, Option::Count::required}},
          nullptr,
          run_state_get};
}

}  // namespace detoast::cli
