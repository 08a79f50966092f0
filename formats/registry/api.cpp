#include "formats/registry/api.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "detoast/error.h"

namespace detoast::registry {
namespace {

using Json = nlohmann::json;

constexpr std::size_t max_references = 100;
constexpr std::size_t max_reference_bytes = std::size_t{4} << 20U;

/// Discarded if it is no JSON. What lies deeper than any answer does is left out.
Json parse(std::string_view text) {
  return Json::parse(text, [](int depth, Json::parse_event_t, const Json&) { return depth < 4; }, false);
}

std::string text_in(const Json& object, const char* name) {
  const auto found = object.find(name);
  return found != object.end() && found->is_string() ? found->get<std::string>() : "";
}

std::int64_t number_in(const Json& object, const char* name) {
  const auto found = object.find(name);
  return found != object.end() && found->is_number_integer() ? found->get<std::int64_t>() : -1;
}

Error wrong_url(const Response& response) {
  return {ErrorKind::usage,
          fmt::format("--schema-registry does not answer as a schema registry does (HTTP {})", response.status),
          "Check the URL. For Apicurio it ends in /apis/ccompat/v6 or later"};
}

bool is_refused_login(const Response& response) { return response.status == 401 || response.status == 403; }

// Apicurio does not always say.
SchemaFormat guess_format(const std::string& text) {
  const Json schema = parse(text);
  if (schema.is_discarded()) {
    const bool is_proto = text.find("syntax") != std::string::npos || text.find("message ") != std::string::npos;
    return is_proto ? SchemaFormat::protobuf : SchemaFormat::avro;
  }
  const bool is_json_schema =
      schema.contains("$schema") || schema.contains("properties") || text_in(schema, "type") == "object";
  const bool is_connect_schema = text_in(schema, "type") == "struct";
  return is_json_schema || is_connect_schema ? SchemaFormat::json : SchemaFormat::avro;
}

SchemaText schema_in(const Response& response) {
  const Json answer = parse(response.body);
  SchemaText schema{.text = text_in(answer, "schema")};
  if (schema.text.empty()) throw wrong_url(response);
  const std::string type = text_in(answer, "schemaType");
  schema.format = type == "JSON"       ? SchemaFormat::json
                  : type == "PROTOBUF" ? SchemaFormat::protobuf
                                       : guess_format(schema.text);
  const auto references = answer.find("references");
  if (references != answer.end() && references->is_array() && !references->empty())
    schema.references = references->dump();
  return schema;
}

std::string explain_refusal(const Response& response) {
  std::string message = text_in(parse(response.body), "message").substr(0, 300);
  std::ranges::replace_if(message, [](char c) { return static_cast<unsigned char>(c) < ' '; }, ' ');
  // An answer to a login may quote it.
  return fmt::format("HTTP {}{}", response.status, message.empty() || is_refused_login(response) ? "" : ": " + message);
}

}  // namespace

std::string to_string(SchemaId id) {
  return fmt::format("the schema with {}id {}", id.numbering == SchemaId::Numbering::confluent ? "" : "global ",
                     id.number);
}

Api::Api(Access access, const StopFlag& stop) : http_(std::move(access), stop), confluent_path_(http_.base_path()) {
  const std::size_t own = confluent_path_.rfind("/apis/registry/");
  const std::string root = confluent_path_.substr(0, std::min(own, confluent_path_.rfind("/apis/ccompat/")));
  apicurio_path_ = own == std::string::npos ? root + "/apis/registry/v2" : confluent_path_;
  if (own != std::string::npos)
    confluent_path_ = root + (apicurio_path_.ends_with("v2") ? "/apis/ccompat/v6" : "/apis/ccompat/v7");
}

Response Api::get(const std::string& path, const std::string& what) {
  Response response = http_.request(path);
  if (response.status == 200) return response;
  if (is_refused_login(response)) {
    throw Error(ErrorKind::usage,
                fmt::format("the schema registry refuses to give {} (HTTP {})", what, response.status),
                "Check the login in --schema-registry or --schema-registry-login, and its rights");
  }
  // A wrong path gets a 404 too, and must not have every record set aside.
  const Json answer = parse(response.body);
  const std::string kind = text_in(answer, "name") + text_in(answer, "detail");
  const bool is_unknown = number_in(answer, "error_code") / 100 == 404 ||
                          kind.find("ArtifactNotFound") != std::string::npos ||
                          kind.find("VersionNotFound") != std::string::npos;
  if (response.status != 404 || !is_unknown) throw wrong_url(response);
  throw Error(ErrorKind::input, fmt::format("the registry does not have {}", what),
              "Check that --schema-registry is the one that the connector uses");
}

SchemaText Api::fetch(SchemaId id) {
  if (id.numbering == SchemaId::Numbering::confluent) {
    return schema_in(get(fmt::format("{}/schemas/ids/{}", confluent_path_, id.number), to_string(id)));
  }
  std::string text =
      get(fmt::format("{}/ids/globalIds/{}?dereference=true&references=DEREFERENCE", apicurio_path_, id.number),
          to_string(id))
          .body;
  return {guess_format(text), std::move(text)};
}

void Api::follow(const std::string& references, std::vector<std::string>& seen, std::vector<Reference>& texts) {
  if (references.empty()) return;
  for (const Json& reference : parse(references)) {
    const std::string subject = text_in(reference, "subject");
    const std::int64_t version = number_in(reference, "version");
    const std::string path = fmt::format("{}/subjects/{}/versions/{}", confluent_path_, http_.escape(subject), version);
    if (std::ranges::count(seen, path) > 0) continue;
    seen.push_back(path);
    std::size_t bytes = 0;
    for (const auto& [name, text] : texts) bytes += text.size();
    if (seen.size() > max_references || bytes > max_reference_bytes) {
      throw Error(ErrorKind::input, fmt::format("it refers to more than {} schemas or {} MiB of them", max_references,
                                                max_reference_bytes >> 20U));
    }
    SchemaText schema = schema_in(
        get(path, fmt::format("version {} of {:.200}, to which a schema refers", version, http_.escape(subject))));
    const std::string inner = std::move(schema.references);
    texts.emplace_back(text_in(reference, "name"), std::move(schema.text));
    const auto own = std::ssize(texts) - 1;
    follow(inner, seen, texts);
    std::rotate(texts.begin() + own, texts.begin() + own + 1, texts.end());
  }
}

std::vector<Reference> Api::fetch_references(const SchemaText& schema) {
  std::vector<std::string> seen;
  std::vector<Reference> texts;
  follow(schema.references, seen, texts);
  return texts;
}

// The text goes as it came: a registry may give other whitespace another id.
std::uint64_t Api::add(const std::string& subject, const SchemaText& schema) {
  Json request{{"schema", schema.text}};
  if (schema.format != SchemaFormat::avro)
    request["schemaType"] = schema.format == SchemaFormat::json ? "JSON" : "PROTOBUF";
  if (!schema.references.empty()) request["references"] = parse(schema.references);
  const std::string body = request.dump(-1, ' ', false, Json::error_handler_t::replace);
  const std::string path = fmt::format("{}/subjects/{}", confluent_path_, http_.escape(subject));
  Response added = http_.request(path + "/versions", body);
  // Apicurio refuses the slower of two clients that create a subject at once.
  if (added.status == 409) added = http_.request(path + "/versions", body);
  const Response found = added.status == 200 ? added : http_.request(path, body);
  if (const std::int64_t id = number_in(parse(found.body), "id"); found.status == 200 && id >= 0)
    return static_cast<std::uint64_t>(id);

  const std::string cause =
      fmt::format("the registry refuses a schema for the subject {} ({})", subject, explain_refusal(added));
  if (is_refused_login(added))
    throw Error(added.status == 401 ? ErrorKind::usage : ErrorKind::input, cause,
                "Check the login, and its right to write to that subject");
  if (added.status != 409 && added.status != 422 && added.status != 400) throw wrong_url(added);
  throw Error(
      ErrorKind::input, cause,
      added.status == 409
          ? "Set that subject's compatibility rule to NONE: partitions can show a newer schema before an older one"
          : "Check that subject's mode and rules, and the registry's log. Apicurio 2.1 refuses a column whose default "
            "is '{}'");
}

}  // namespace detoast::registry
