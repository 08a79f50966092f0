#include "formats/registry/api.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "detoast/error.h"
#include "processor/base/codes.h"

namespace detoast::registry {
namespace {

using Json = nlohmann::json;

constexpr std::size_t max_references = 100;
constexpr std::size_t max_reference_bytes = std::size_t{4} << 20U;

/// Discarded if it is no JSON. What lies deeper than any answer does is left out.
Json parse(std::string_view text) {
  return Json::parse(text, [](int depth, Json::parse_event_t, const Json&) { return depth < 8; }, false);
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

std::string context_in(const std::string& subject) {
  return subject.starts_with(":.") ? subject.substr(0, subject.find(':', 1) + 1) : "";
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
  Json annotations = Json::object();
  for (const char* name : {"metadata", "ruleSet"}) {
    if (answer.contains(name) && answer[name].is_object()) annotations[name] = answer[name];
  }
  if (!annotations.empty()) schema.annotations = annotations.dump(-1, ' ', false, Json::error_handler_t::replace);
  schema.encrypts = schema.annotations.find(R"("type":"ENCRYPT)") != std::string::npos;
  schema.context = context_in(text_in(answer, "subject"));
  return schema;
}

std::string context_named(const std::string& name) {
  const std::string bare = name.substr(name.starts_with('.') ? 1 : 0);
  if (bare.find(':') != std::string::npos)
    throw Error(ErrorKind::usage, "--schema-registry-context has a colon", "Give only the name, like .orders");
  return bare.empty() ? "" : fmt::format(":.{}:", bare);
}

std::string guid_text(SchemaId id) {
  std::string text = fmt::format("{:016x}{:016x}", id.high, id.number);
  for (const std::size_t dash : {8U, 13U, 18U, 23U}) text.insert(dash, 1, '-');
  return text;
}

std::string explain_refusal(const Response& response) {
  std::string message = text_in(parse(response.body), "message").substr(0, 300);
  std::ranges::replace_if(message, [](char c) { return static_cast<unsigned char>(c) < ' '; }, ' ');
  // An answer to a login may quote it.
  return fmt::format("HTTP {}{}", response.status, message.empty() || is_refused_login(response) ? "" : ": " + message);
}

}  // namespace

std::string to_string(SchemaId id) {
  if (id.numbering == SchemaId::Numbering::guid) return "the schema with GUID " + guid_text(id);
  return fmt::format("the schema with {}id {}", id.numbering == SchemaId::Numbering::confluent ? "" : "global ",
                     id.number);
}

Api::Api(Access access, const StopFlag& stop)
    : context_(context_named(access.context)),
      registers_(access.registers),
      http_(std::move(access), stop),
      confluent_path_(http_.base_path()) {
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
                "Check the login in --schema-registry or --schema-registry-login, and its rights")
        .coded(codes::login_refused);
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

SchemaText Api::fetch(SchemaId id, const std::string& subject) {
  if (id.numbering != SchemaId::Numbering::apicurio_global) {
    const std::string path = id.numbering == SchemaId::Numbering::guid
                                 ? fmt::format("{}/schemas/guids/{}", confluent_path_, guid_text(id))
                                 : fmt::format("{}/schemas/ids/{}", confluent_path_, id.number);
    const auto under = [&](const std::string& name) {
      return name.empty() ? path : path + "?subject=" + http_.escape(name);
    };
    Response response = http_.request(under(context_ + subject));
    // The producer may name its subjects in another way than by the topic.
    if (response.status != 200) response = get(under(context_), to_string(id));
    SchemaText schema = schema_in(response);
    if (!context_.empty()) schema.context = context_;
    return schema;
  }
  std::string text =
      get(fmt::format("{}/ids/globalIds/{}?dereference=true&references=DEREFERENCE", apicurio_path_, id.number),
          to_string(id))
          .body;
  return {guess_format(text), std::move(text)};
}

void Api::follow(const SchemaText& referrer, std::vector<std::string>& seen, std::vector<Reference>& texts) {
  if (referrer.references.empty()) return;
  for (const Json& reference : parse(referrer.references)) {
    std::string subject = text_in(reference, "subject");
    if (context_in(subject).empty()) subject.insert(0, referrer.context);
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
    schema.context = context_in(subject);
    texts.emplace_back(text_in(reference, "name"), schema.text);
    const auto own = std::ssize(texts) - 1;
    follow(schema, seen, texts);
    std::rotate(texts.begin() + own, texts.begin() + own + 1, texts.end());
  }
}

std::vector<Reference> Api::fetch_references(const SchemaText& schema) {
  std::vector<std::string> seen;
  std::vector<Reference> texts;
  follow(schema, seen, texts);
  return texts;
}

// The text goes as it came: a registry may give other whitespace another id.
std::uint64_t Api::add(const std::string& bare_subject, const SchemaText& schema) {
  const std::string subject = (schema.context.empty() ? context_ : schema.context) + bare_subject;
  Json request{{"schema", schema.text}};
  if (!schema.annotations.empty()) request.update(parse(schema.annotations));
  if (schema.format != SchemaFormat::avro)
    request["schemaType"] = schema.format == SchemaFormat::json ? "JSON" : "PROTOBUF";
  if (!schema.references.empty()) request["references"] = parse(schema.references);
  const std::string body = request.dump(-1, ' ', false, Json::error_handler_t::replace);
  const std::string path = fmt::format("{}/subjects/{}", confluent_path_, http_.escape(subject));
  Response added = http_.request(registers_ ? path + "/versions" : path, body);
  // Apicurio refuses the slower of two clients that create a subject at once.
  if (added.status == 409 && registers_) added = http_.request(path + "/versions", body);
  const Response found = added.status == 200 || !registers_ ? added : http_.request(path, body);
  if (const std::int64_t id = number_in(parse(found.body), "id"); found.status == 200 && id >= 0)
    return static_cast<std::uint64_t>(id);
  if (!registers_ && number_in(parse(found.body), "error_code") / 100 == 404) {
    throw Error(ErrorKind::input,
                fmt::format("the subject {} does not have the table's schema, and none may be registered", subject),
                "Have it registered there, as by one run without --no-register");
  }

  const std::string cause =
      fmt::format("the registry refuses a schema for the subject {} ({})", subject, explain_refusal(added));
  if (is_refused_login(added))
    throw Error(added.status == 401 ? ErrorKind::usage : ErrorKind::input, cause,
                "Check the login, and its right to write to that subject, or give --no-register");
  if (added.status != 409 && added.status != 422 && added.status != 400) throw wrong_url(added);
  throw Error(
      ErrorKind::input, cause,
      added.status == 409
          ? "Set that subject's compatibility rule to NONE: partitions can show a newer schema before an older one"
          : "Check that subject's mode and rules, and the registry's log. Apicurio 2.1 refuses a column whose default "
            "is '{}'");
}

}  // namespace detoast::registry
