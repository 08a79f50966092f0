#include "connectors/iceberg/catalog/metadata_updates.h"

namespace detoast::iceberg {
namespace {

void remove_snapshots(Json& metadata, const std::set<Json>& ids) {
  const auto is_removed = [&](const Json& entry) { return ids.contains(entry.at("snapshot-id")); };
  for (const char* list : {"snapshots", "statistics", "partition-statistics"}) {
    if (metadata.contains(list)) std::erase_if(metadata[list].get_ref<Json::array_t&>(), is_removed);
  }
  // A log with a hole would send a query for that time to an older snapshot.
  auto& log = metadata["snapshot-log"].get_ref<Json::array_t&>();
  log.erase(log.begin(), std::find_if(log.rbegin(), log.rend(), is_removed).base());
}

void apply_action(Json& metadata, const Json& update) {
  const Json& action = update["action"];
  if (action == "add-schema") {
    metadata["schemas"].push_back(update["schema"]);
    metadata["last-column-id"] = update["last-column-id"];
  } else if (action == "set-current-schema") {
    metadata["current-schema-id"] =
        update["schema-id"] == -1 ? metadata["schemas"].back()["schema-id"] : update["schema-id"];
  } else if (action == "add-snapshot") {
    const Json& snapshot = update["snapshot"];
    metadata["snapshots"].push_back(snapshot);
    metadata["last-sequence-number"] = snapshot["sequence-number"];
    metadata["last-updated-ms"] = std::max(metadata["last-updated-ms"], snapshot["timestamp-ms"]);
    metadata["snapshot-log"].push_back(
        {{"snapshot-id", snapshot["snapshot-id"]}, {"timestamp-ms", snapshot["timestamp-ms"]}});
  } else if (action == "set-snapshot-ref") {
    metadata["current-snapshot-id"] = metadata["refs"]["main"]["snapshot-id"] = update["snapshot-id"];
    metadata["refs"]["main"]["type"] = "branch";
  } else if (action == "set-properties") {
    metadata["properties"].update(update["updates"]);
  }
}

}  // namespace

Json first_metadata(const std::string& location, const NewTable& table) {
  int last_column_id = 0;
  for (const Field& field : table.fields) last_column_id = std::max({last_column_id, field.id, field.element_id});
  const Json none = Json::array();
  return {{"format-version", 2},
          {"table-uuid", random_uuid()},
          {"location", location},
          {"last-sequence-number", 0},
          {"last-updated-ms", now_ms()},
          {"last-column-id", last_column_id},
          {"current-schema-id", 0},
          {"schemas", Json::array({table.schema()})},
          {"default-spec-id", 0},
          {"partition-specs", Json::array({{{"spec-id", 0}, {"fields", spec_fields_json(table.spec)}}})},
          {"last-partition-id", 999 + table.spec.fields.size()},
          {"default-sort-order-id", 0},
          {"sort-orders", Json::array({{{"order-id", 0}, {"fields", none}}})},
          {"properties", table.properties},
          {"current-snapshot-id", -1},
          {"refs", Json::object()},
          {"snapshots", none},
          {"snapshot-log", none},
          {"metadata-log", none}};
}

bool meets_requirements(const Json& metadata, const TableUpdate& update) {
  const auto is_met = [&](const Json& wanted) {
    const Json& type = wanted["type"];
    if (type == "assert-table-uuid") return wanted["uuid"] == metadata.at("table-uuid");
    if (type == "assert-current-schema-id") return wanted["current-schema-id"] == metadata.at("current-schema-id");
    if (type == "assert-last-assigned-field-id")
      return wanted["last-assigned-field-id"] == metadata.at("last-column-id");
    const Json current = metadata.value("current-snapshot-id", Json());
    return wanted["snapshot-id"] == (current == -1 ? Json() : current);
  };
  // A commit to another branch takes a sequence number too.
  const auto is_late = [&](const Json& one) {
    return one.contains("snapshot") && one["snapshot"]["sequence-number"] <= metadata.at("last-sequence-number");
  };
  return std::ranges::all_of(update.requirements, is_met) && std::ranges::none_of(update.updates, is_late);
}

std::vector<std::string> apply_update(Json& metadata, const std::string& own_url, const TableUpdate& update) {
  metadata["metadata-log"].push_back({{"metadata-file", own_url}, {"timestamp-ms", metadata["last-updated-ms"]}});
  metadata["last-updated-ms"] = std::max(metadata["last-updated-ms"], Json(now_ms()));
  std::set<Json> removed;
  for (const Json& one : update.updates) {
    one.contains("snapshot-ids") ? removed.insert(one["snapshot-ids"].begin(), one["snapshot-ids"].end())
                                 : apply_action(metadata, one);
  }
  if (!removed.empty()) remove_snapshots(metadata, removed);

  const Json properties = metadata.value("properties", Json::object());
  const std::size_t kept =
      std::max(std::strtoul(properties.value("write.metadata.previous-versions-max", "100").c_str(), nullptr, 10), 1UL);
  std::vector<std::string> unwanted;
  for (Json& log = metadata["metadata-log"]; log.size() > kept; log.erase(0)) {
    if (properties.value("write.metadata.delete-after-commit.enabled", "") == "true")
      unwanted.push_back(log[0].at("metadata-file"));
  }
  return unwanted;
}

}  // namespace detoast::iceberg
