#include <fmt/core.h>

#include <algorithm>

#include "formats/debezium/config/transforms.h"
#include "formats/debezium/settings/setting_groups.h"

namespace detoast {
namespace {

/// Reads the settings of one transform.
class TransformReader {
 public:
  TransformReader(JudgedSettings& settings, const std::string& alias, bool is_connector)
      : settings_(settings), name_("transforms." + alias), prefix_(name_ + '.'), is_connector_(is_connector) {}

  bool is_outbox_router() const { return is_outbox_router_; }

  DraftTransform read() {
    DraftTransform transform = read_type();
    const std::string predicate = text("predicate");
    const bool is_negated = flag("negate", false);
    if (predicate.empty()) return transform;
    return [transform = std::move(transform), holds = read_predicate("predicates." + predicate + '.'),
            is_negated](Draft& draft) { return holds(draft) == is_negated || transform(draft); };
  }

 private:
  std::string text(const char* name, std::string_view fallback = {}) {
    return settings_.text(prefix_ + name, fallback);
  }
  bool flag(const char* name, bool fallback) { return settings_.flag(prefix_ + name, fallback); }
  bool has(const char* name) const { return settings_.has(prefix_ + name); }
  bool replaces_nulls() { return flag("replace.null.with.default", is_connector_); }

  std::string required(const std::string& name) {
    std::string value = settings_.text(name);
    if (value.empty()) settings_.refuse(name, "it is missing");
    return value;
  }

  JavaRegex regex(const std::string& name) {
    JavaRegex found(name, "", false);
    settings_.attempt(name, [&] { found = JavaRegex(name, required(name), false); });
    return found;
  }

  RegexRouting routing(const std::string& part) {
    JavaRegex pattern = regex(prefix_ + part + "regex");
    return {std::move(pattern), required(prefix_ + part + "replacement")};
  }

  DraftTransform read_type() {
    const std::string type = required(prefix_ + "type");
    const std::string_view name = transform_name(type);
    const DraftSide side = name.ends_with("$Key") ? &Draft::key : &Draft::value;
    if (name == "ExtractNewRecordState") return flattening();
    is_outbox_router_ = name == "EventRouter" || name == "outbox.EventRouter";
    if (is_outbox_router_) return read_event_router(settings_, name_, is_connector_);
    if (name == "RegexRouter") return routing("");
    if (name == "ByLogicalTableRouter" || name == "ToLogicalTopicRouter") return table_routing();
    if (name == "ExtractField$Key" || name == "ExtractField$Value") return extraction(side);
    if (name == "ReplaceField$Key" || name == "ReplaceField$Value") return replacement(side);
    if (name != "Filter") {
      settings_.refuse(prefix_ + "type", fmt::format("capture does not have the transform {:.200}", type));
      settings_.ignore("*", "its transform is unsupported", prefix_);
    }
    return [](Draft&) { return false; };
  }

  // An entry is FIELD or FIELD:NEW_NAME, and "source.lsn" is named source_lsn. An empty prefix is one.
  std::vector<Flattening::Added> added(const std::string& setting) {
    const std::string prefix = settings_.has(setting + ".prefix") ? settings_.text(setting + ".prefix") : "__";
    std::vector<Flattening::Added> all;
    for (const std::string& entry : settings_.list(setting)) {
      const std::size_t colon = entry.find(':');
      std::string name = entry.substr(colon + 1);
      if (colon == std::string::npos) std::ranges::replace(name, '.', '_');
      all.push_back({entry.substr(0, colon), prefix + name});
    }
    return all;
  }

  // The file does not show which version ran it.
  void refuse_old_names(const Flattening& flat) {
    using Deletes = Flattening::Deletes;
    const char* const same = flat.deletes == Deletes::rewrite
                                 ? (flat.keeps_tombstones ? "rewrite-with-tombstone" : "rewrite")
                             : flat.deletes == Deletes::drop && !flat.keeps_tombstones ? "drop"
                                                                                       : "tombstone";
    for (const char* name : {"delete.handling.mode", "drop.tombstones"}) {
      if (!has(name)) continue;
      settings_.refuse(prefix_ + name, fmt::format("older versions of Debezium obey it, and newer ones such as 3.7 do "
                                                   "not. Add {}delete.tombstone.handling.mode, as {} "
                                                   "if your connector obeys it, or else as tombstone",
                                                   prefix_, same));
    }
  }

  Flattening flattening() {
    using Deletes = Flattening::Deletes;
    Flattening flat{.replaces_nulls = replaces_nulls()};
    flat.fields = added(prefix_ + "add.fields");
    flat.headers = added(prefix_ + "add.headers");
    const bool has_old_names = has("delete.handling.mode") || has("drop.tombstones") || is_from_version_1(settings_);
    if (has_old_names && !has("delete.tombstone.handling.mode")) {
      flat.deletes =
          static_cast<Deletes>(settings_.choice(prefix_ + "delete.handling.mode", {"drop", "none", "rewrite"}));
      flat.keeps_tombstones = !flag("drop.tombstones", true);
      if (is_connector_ && !is_from_version_1(settings_)) refuse_old_names(flat);
      return flat;
    }
    const std::size_t mode = settings_.choice(
        prefix_ + "delete.tombstone.handling.mode",
        {"drop", "tombstone", "rewrite", "delete-to-tombstone", "rewrite-with-tombstone"}, is_connector_ ? 1 : 3);
    flat.keeps_tombstones = mode == 4;
    flat.deletes = flat.keeps_tombstones ? Deletes::rewrite : static_cast<Deletes>(mode);
    settings_.ignore("delete.handling.mode drop.tombstones", "delete.tombstone.handling.mode takes its place", prefix_);
    return flat;
  }

  TableRouting table_routing() {
    TableRouting router{name_, routing("topic.")};
    router.key_field = text("key.field.name", "__dbz__physicalTableIdentifier");
    if (has("key.field.regex")) router.key_value = routing("key.field.");
    if (!flag("key.enforce.uniqueness", true)) router.key_field.clear();
    router.names = read_name_mode(settings_, prefix_ + "schema.name.adjustment.mode", is_from_version_1(settings_));
    settings_.ignore("logical.table.cache.size", "capture has no such cache", prefix_);
    return router;
  }

  FieldExtraction extraction(DraftSide side) {
    const std::string field = required(prefix_ + "field");
    const bool is_path = settings_.choice(prefix_ + "field.syntax.version", {"V1", "V2"}) == 1;
    if (is_path && field.find('`') != std::string::npos)
      settings_.refuse(prefix_ + "field", "capture reads no backticks");
    return {name_, side, is_path ? split_setting(field, '.') : std::vector{field}, replaces_nulls()};
  }

  FieldReplacement replacement(DraftSide side) {
    FieldReplacement fields{.name = name_, .side = side, .replaces_nulls = replaces_nulls()};
    for (const std::string& name : settings_.list(settings_.either(prefix_ + "include", prefix_ + "whitelist")))
      fields.included.insert(name);
    for (const std::string& name : settings_.list(settings_.either(prefix_ + "exclude", prefix_ + "blacklist")))
      fields.excluded.insert(name);
    for (const std::string& entry : settings_.list(prefix_ + "renames")) {
      const std::vector<std::string> names = split_setting(entry, ':');
      names.size() == 2 ? void(fields.renames[names[0]] = names[1])
                        : settings_.refuse(prefix_ + "renames", "it is not of the form OLD:NEW,OLD:NEW");
    }
    return fields;
  }

  DraftPredicate read_predicate(const std::string& prefix) {
    const std::string type = required(prefix + "type");
    const std::string_view name = transform_name(type);
    const auto is = [&](const char* one) { return name == one || name == std::string("predicates.") + one; };
    if (is("TopicNameMatches"))
      return [pattern = regex(prefix + "pattern")](const Draft& draft) { return pattern.matches(draft.topic); };
    if (is("HasHeaderKey")) {
      return [header = required(prefix + "name")](const Draft& draft) {
        return std::ranges::any_of(draft.headers, [&](const Part& part) { return part.schema.field == header; });
      };
    }
    if (!is("RecordIsTombstone")) {
      settings_.refuse(prefix + "type", fmt::format("capture does not have the predicate {:.200}", type));
      settings_.ignore("*", "its predicate is unsupported", prefix);
    }
    return &Draft::is_tombstone;
  }

  JudgedSettings& settings_;
  std::string name_, prefix_;
  bool is_connector_;
  bool is_outbox_router_ = false;
};

}  // namespace

void read_transform_settings(JudgedSettings& settings, EventOptions& events) {
  settings.text("predicates");
  for (const std::string& alias : settings.list("transforms")) {
    TransformReader reader(settings, alias, events.follows_connector);
    events.transforms.push_back(reader.read());
    events.has_outbox_router |= reader.is_outbox_router();
    events.routes_every_table |= reader.is_outbox_router() && !settings.has("transforms." + alias + ".predicate");
    for (const std::string& name : settings.unjudged("transforms." + alias + '.'))
      settings.refuse(name, "capture's transform does not have this setting");
  }
  settings.ignore("transforms.*", "transforms does not list it");
  settings.ignore("predicates.*", "no transform uses it");
}

}  // namespace detoast
