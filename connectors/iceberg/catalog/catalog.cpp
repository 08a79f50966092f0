#include "connectors/iceberg/catalog/catalog.h"

#include <fmt/core.h>

#include "connectors/kit/server_url.h"
#include "detoast/error.h"
#include "processor/base/log.h"

namespace detoast::iceberg {

namespace {

Properties with_tls_of(const std::string& url, Properties properties) {
  const ServerUrl parts(url, {"ssl-ca", "ssl-cert", "ssl-key"},
                        {ErrorKind::usage, "the Iceberg catalog's URL is not valid",
                         "Write it as iceberg+https://HOST:PORT/PATH, with any special character percent-encoded; its "
                         "parameters are ssl-ca, ssl-cert and ssl-key. Give other settings with --iceberg-property"});
  for (const auto& [name, value] : parts.parameters) properties[name] = value;
  return properties;
}

}  // namespace

Json NewTable::schema() const {
  Json json{{"type", "struct"}, {"schema-id", 0}, {"identifier-field-ids", identifier_ids}, {"fields", Json::array()}};
  for (const Field& field : fields) json["fields"].push_back(field_json(field));
  return json;
}

std::unique_ptr<Catalog> open_catalog(const std::string& url, const Properties& properties) {
  component();
  const std::string address = url.substr(url.find('+') + 1);
  if (!address.starts_with("file://"))
    return open_rest_catalog(address.substr(0, address.find('?')), with_tls_of(address, properties));
  for (const auto& [name, value] : properties) {
    if (name != "progress-table") log::warn_once(fmt::format("--iceberg-property {} has no effect on a folder", name));
  }
  std::string path = address.substr(address.find("://") + 3);
  if (path.starts_with("/./") || path.starts_with("/../")) path.erase(0, 1);
  if (path.empty() || path.find('?') != std::string::npos) {
    throw Error(ErrorKind::usage, path.empty() ? "--sink names no folder" : "the URL of a folder takes no parameters",
                "Write it like iceberg+file:///var/lib/lake");
  }
  return open_folder_catalog(std::filesystem::absolute(path).lexically_normal());
}

std::vector<std::string> levels_of(const std::string& name_space) {
  std::vector<std::string> levels(1);
  for (const char c : name_space) c == '.' ? void(levels.emplace_back()) : levels.back().push_back(c);
  if (std::ranges::count(levels, "") == 0) return levels;
  throw Error(ErrorKind::usage,
              fmt::format("\"{}\" cannot be a namespace, in which dots stand between the levels", name_space),
              "Name another with --map");
}

Table table_of(const QualifiedName& name, const Json& metadata, Snapshots which, const Properties& properties) {
  try {
    return {name, TableMetadata::parse(metadata, which), Storage(properties)};
  } catch (const Error& error) {
    throw Error(error.kind(), fmt::format("cannot use {} in the sink: {}", label_of(name), error.cause()), error.fix());
  }
}

}  // namespace detoast::iceberg
