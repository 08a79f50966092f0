#include "formats/debezium/config/transforms.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace detoast {
namespace {

// They add a header or a field, or rename a schema.
constexpr std::array<std::string_view, 8> harmless{
    "ExtractChangedRecordState", "tracing.ActivateTracingSpan", "openlineage.OpenLineage", "InsertHeader",
    "InsertField$Value",         "SetSchemaMetadata$Key",       "SetSchemaMetadata$Value", "SchemaChangeEventFilter"};

/// Reads the settings of one transform.
class Transform {
 public:
  Transform(SettingReader& settings, const std::string& alias, Transforms& all)
      : settings_(settings), prefix_("transforms." + alias + '.'), type_(text("type")), all_(all) {}

  void read() {
    const std::string_view name = transform_name(type_);
    if (name == "ExtractNewRecordState") {
      flatten();
    } else if (name == "RegexRouter") {
      route("regex", "replacement");
    } else if (name == "ByLogicalTableRouter" || name == "ToLogicalTopicRouter") {
      route("topic.regex", "topic.replacement");
      all_.table_key_field = text("key.field.name", all_.table_key_field);
    } else if (name == "ExtractField$Key" || name == "ValueToKey") {
      all_.key_fields = list(name == "ValueToKey" ? "fields" : "field");
      all_.replaces_key |= name == "ValueToKey";
    } else if (name == "ReplaceField$Value" || name == "MaskField$Value") {
      hide(name == "MaskField$Value");
    } else if (name == "TimezoneConverter" || name == "TimestampConverter$Value") {
      all_.changes_times = true;
    } else if (name == "Filter") {
      filter();
    } else if (name == "DropHeaders") {
      const std::string headers = text("headers");
      if (headers.find("__debezium.newkey") != std::string::npos ||
          headers.find("__debezium.oldkey") != std::string::npos)
        refuse("headers", "drops the headers that mark a key change");
    } else if (std::ranges::count(harmless, name) == 0) {
      refuse("type", fmt::format("is {:.200}, a transform that detoast has no rule for", type_));
    }
    settings_.skip(prefix_);
  }

 private:
  std::string text(const std::string& name, std::string_view fallback = {}) {
    return settings_.text(prefix_ + name, fallback);
  }
  std::vector<std::string> list(const std::string& name) { return settings_.list(prefix_ + name); }
  bool is_negated() { return settings_.word(prefix_ + "negate") == "true"; }
  [[noreturn]] void refuse(const std::string& name, const std::string& why) const {
    SettingReader::refuse(prefix_ + name, why);
  }

  std::string predicate_setting(const std::string& name) { return "predicates." + text("predicate") + '.' + name; }
  bool has_predicate(std::string_view kind) {
    return !text("predicate").empty() && settings_.text(predicate_setting("type")).ends_with(kind);
  }

  void flatten() {
    all_.flattens = true;
    if (!text("route.by.field").empty()) refuse("route.by.field", "lets a row change on a topic that lacks its values");
    if (!text("drop.fields.header.name").empty()) refuse("drop.fields.header.name", "drops columns from some rows");
    add("add.fields", all_.added_fields);
    add("add.headers", all_.added_headers);
  }

  // An entry is FIELD or FIELD:NEW_NAME, and "source.lsn" is named source_lsn. An empty prefix is one.
  void add(const std::string& setting, std::map<std::string, std::string, std::less<>>& added) {
    const bool has_prefix = !settings_.unread(prefix_ + setting + ".prefix").empty();
    const std::string prefix = has_prefix ? text(setting + ".prefix") : "__";
    for (const std::string& entry : list(setting)) {
      const std::size_t colon = entry.find(':');
      std::string field = entry.substr(0, colon);
      std::ranges::replace(field, '.', '_');
      added[prefix + (colon == std::string::npos ? field : entry.substr(colon + 1))] = field;
    }
  }

  void route(const std::string& regex_name, const std::string& replacement_name) {
    const std::string regex = text(regex_name);
    Transforms::Router router{JavaRegex(prefix_ + regex_name, regex, false), text(replacement_name)};
    router.merges =
        router.replacement.find('$') == std::string::npos && regex.find_first_of("*+|[") != std::string::npos;
    if (has_predicate("TopicNameMatches")) {
      router.only.emplace(predicate_setting("pattern"), settings_.text(predicate_setting("pattern")), false);
      router.is_negated = is_negated();
    } else if (!text("predicate").empty() && !(has_predicate("RecordIsTombstone") && is_negated())) {
      refuse("predicate", "can send the changes of one row to different topics");
    }
    all_.routers.push_back(std::move(router));
  }

  void hide(bool is_mask) {
    if (!text("renames").empty()) refuse("renames", "gives columns other names than the source has");
    std::vector<std::string> hidden = list(is_mask ? "fields" : text("exclude").empty() ? "blacklist" : "exclude");
    const std::vector<std::string> kept = list(text("include").empty() ? "whitelist" : "include");
    if (!all_.flattens) {
      for (const char* needed : {"after", "source", "op"}) {
        if (std::ranges::count(hidden, needed) > 0 || (!kept.empty() && std::ranges::count(kept, needed) == 0))
          refuse("type", fmt::format("takes `{}` out of the events", needed));
      }
      return;
    }
    std::ranges::move(hidden, std::back_inserter(all_.hidden_fields));
    if (!kept.empty()) all_.kept_fields = kept;
  }

  void filter() {
    if (has_predicate("TopicNameMatches") || (has_predicate("RecordIsTombstone") && !is_negated())) return;
    refuse("predicate", "can drop an event that carries a new value");
  }

  SettingReader& settings_;
  std::string prefix_;
  std::string type_;
  Transforms& all_;
};

}  // namespace

std::string_view transform_name(std::string_view type) {
  for (const std::string_view package : {"io.debezium.transforms.", "org.apache.kafka.connect.transforms."}) {
    if (type.starts_with(package)) return type.substr(package.size());
  }
  return type.find('.') == std::string_view::npos ? type : "";
}

Transforms read_transforms(SettingReader& settings) {
  Transforms transforms;
  for (const std::string& alias : settings.list("transforms")) Transform(settings, alias, transforms).read();
  // Connect ignores the settings of a transform that is not listed.
  settings.skip("transforms.");
  settings.skip("predicates");
  return transforms;
}

}  // namespace detoast
