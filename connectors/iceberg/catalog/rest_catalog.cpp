#include <fmt/core.h>

#include "connectors/iceberg/catalog/catalog.h"
#include "connectors/iceberg/catalog/rest_client.h"
#include "detoast/error.h"
#include "processor/base/joined.h"

namespace detoast::iceberg {
namespace {

constexpr long not_found = 404, conflict = 409;

void override_with(Properties& properties, const Json& parent, const char* name) {
  if (!parent.contains(name) || !parent[name].is_object()) return;
  for (const auto& [key, value] : parent[name].items()) {
    if (value.is_string()) properties[key] = value.get<std::string>();
  }
}

class RestCatalog final : public Catalog {
 public:
  RestCatalog(const std::string& url, const Properties& own) : client_(url, own) {
    const Json config =
        client_
            .call("GET",
                  own.contains("warehouse") ? "config?warehouse=" + client_.escape(own.at("warehouse")) : "config", {})
            .body;
    override_with(properties_, config, "defaults");
    for (const auto& [name, value] : own) properties_[name] = value;
    override_with(properties_, config, "overrides");
    if (!properties_["prefix"].empty()) prefix_ = properties_["prefix"] + '/';
    properties_.try_emplace("namespace-separator", "%1F");
  }

  std::optional<Table> load(const QualifiedName& name, Snapshots which) override {
    const RestClient::Answer answer =
        client_.call("GET", path_of(name) + (which == Snapshots::named ? "?snapshots=refs" : ""), {}, {not_found});
    if (answer.status == not_found) return std::nullopt;
    Table table = table_in(name, answer.body, which);
    table.storage = Storage(storage_properties(answer.body, table.metadata.location));
    return table;
  }

  void create(const QualifiedName& name, const NewTable& table) override {
    Properties properties = table.properties;
    properties["format-version"] = "2";
    const Json request{{"name", name.name},
                       {"schema", table.schema()},
                       {"partition-spec", {{"spec-id", 0}, {"fields", spec_fields_json(table.spec)}}},
                       {"properties", properties}};
    create_namespace(levels_of(name.schema));
    client_.call("POST", path_of(levels_of(name.schema)) + "/tables", request, {conflict});
  }

  std::optional<Table> commit(const Table& table, const TableUpdate& update) override {
    const Json request{
        {"identifier", identifier_of(table.name)}, {"requirements", update.requirements}, {"updates", update.updates}};
    const RestClient::Answer answer = client_.call("POST", path_of(table.name), request, {conflict, not_found});
    if (answer.status == conflict || answer.status == not_found) return std::nullopt;
    Table committed = table_in(table.name, answer.body, Snapshots::named);
    committed.storage = table.storage;
    return committed;
  }

  void drop(const QualifiedName& name) override { client_.call("DELETE", path_of(name), {}, {not_found}); }

  void rename(const QualifiedName& from, const QualifiedName& to) override {
    create_namespace(levels_of(to.schema));
    client_.call("POST", prefix_ + "tables/rename",
                 {{"source", identifier_of(from)}, {"destination", identifier_of(to)}});
  }

 private:
  static Json identifier_of(const QualifiedName& name) {
    return {{"namespace", levels_of(name.schema)}, {"name", name.name}};
  }

  static Table table_in(const QualifiedName& name, const Json& answer, Snapshots which) {
    static const Json none = Json::object();
    return table_of(name, answer.contains("metadata") ? answer["metadata"] : none, which, {});
  }

  // A name of only dots would lead up the path.
  std::string escape(const std::string& name) const {
    if (name.find_first_not_of('.') == std::string::npos)
      throw Error(ErrorKind::usage, "a table of a REST catalog cannot be named with dots alone",
                  "Name another with --map");
    return client_.escape(name);
  }

  std::string path_of(const std::vector<std::string>& levels) const {
    return prefix_ + "namespaces/" +
           joined(levels, properties_.at("namespace-separator"),
                  [&](const std::string& level) { return escape(level); });
  }
  std::string path_of(const QualifiedName& name) const {
    return path_of(levels_of(name.schema)) + "/tables/" + escape(name.name);
  }

  // A user may have the right to create tables, and none to create namespaces.
  void create_namespace(const std::vector<std::string>& levels) {
    constexpr long forbidden = 403;
    if (levels.empty() || client_.call("GET", path_of(levels), {}, {not_found, forbidden}).status != not_found) return;
    create_namespace({levels.begin(), levels.end() - 1});
    client_.call("POST", prefix_ + "namespaces", {{"namespace", levels}, {"properties", Json::object()}}, {conflict});
  }

  /// Of several vended credentials, the one with the longest prefix of the location counts.
  Properties storage_properties(const Json& answer, const std::string& location) const {
    Properties properties = properties_;
    override_with(properties, answer, "config");
    std::map<std::string, Json> fitting;
    for (const Json& one : answer.value("storage-credentials", Json())) {
      if (one.contains("prefix") && one["prefix"].is_string() &&
          (location + '/').starts_with(one["prefix"].get<std::string>()))
        fitting[one["prefix"]] = one;
    }
    if (!fitting.empty()) override_with(properties, fitting.rbegin()->second, "config");
    return properties;
  }

  RestClient client_;
  Properties properties_;
  std::string prefix_;
};

}  // namespace

std::unique_ptr<Catalog> open_rest_catalog(const std::string& url, const Properties& properties) {
  return std::make_unique<RestCatalog>(url, properties);
}

}  // namespace detoast::iceberg
