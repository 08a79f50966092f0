#include "connectors/iceberg/catalog/rest_client.h"

#include <fmt/core.h>

#include "detoast/error.h"
#include "processor/base/codes.h"

namespace detoast::iceberg {
namespace {

std::string given(const Properties& properties, const std::string& name, const std::string& usual = {}) {
  return properties.contains(name) ? properties.at(name) : usual;
}

registry::Access access_to(const std::string& url, const Properties& properties) {
  constexpr std::string_view prefix = "header.";
  registry::Access access{.url = url,
                          .ca_file = given(properties, "ssl-ca"),
                          .certificate_file = given(properties, "ssl-cert"),
                          .key_file = given(properties, "ssl-key")};
  Properties headers{{"X-Iceberg-Access-Delegation", "vended-credentials"}};
  for (const auto& [name, value] : properties) {
    if (name.starts_with(prefix)) headers[name.substr(prefix.size())] = value;
  }
  for (const auto& [name, value] : headers) access.headers.push_back(fmt::format("{}={}", name, value));
  return access;
}

std::string text_at(const Json& json, const char* pointer) {
  const Json::json_pointer place(pointer);
  return json.contains(place) && json[place].is_string() ? json[place].get<std::string>() : "";
}

}  // namespace

RestClient::RestClient(const std::string& url, const Properties& properties)
    : properties_(properties),
      url_(url),
      http_(access_to(url, properties), never_,
            {"the Iceberg catalog", "--sink", "and its ssl-ca, ssl-cert and ssl-key", "application/json",
             "application/json", max_metadata_bytes, std::chrono::seconds(30), "a header in --iceberg-property"}) {
  http_.set_bearer(given(properties, "token"));
}

// Iceberg's own clients send the secret in the form, and so catalogs expect it there.
void RestClient::log_in() {
  const std::string credential = properties_.at("credential");
  const std::size_t colon = credential.find(':');
  const std::string usual_url = url_.substr(0, url_.find_last_not_of('/') + 1) + "/v1/oauth/tokens";
  registry::Access access = access_to(given(properties_, "oauth2-server-uri", usual_url), properties_);
  if (properties_.contains("oauth2-server-uri")) access.headers.clear();
  registry::Http server(access, never_,
                        {"the token server", "--iceberg-property oauth2-server-uri", "and ssl-ca",
                         "application/x-www-form-urlencoded", "application/json"});
  std::string form = fmt::format("grant_type=client_credentials&client_secret={}&scope={}",
                                 escape(credential.substr(colon + 1)), escape(given(properties_, "scope", "catalog")));
  if (colon != std::string::npos) form += "&client_id=" + escape(credential.substr(0, colon));
  const registry::Response response = server.request(server.whole_path(), form);
  const Json answer = response.status == 200 ? parse_json(response.body, "the answer of the token server") : Json();
  if (text_at(answer, "/access_token").empty()) {
    throw Error(ErrorKind::usage, fmt::format("{} gives no token: HTTP {}", server.title(), response.status),
                "Check credential, scope and oauth2-server-uri in --iceberg-property")
        .coded(codes::login_refused);
  }
  http_.set_bearer(answer["access_token"].get<std::string>());
  const double life_s =
      answer.contains("expires_in") && answer["expires_in"].is_number() ? answer["expires_in"].get<double>() : 3600;
  renew_at_ = std::chrono::steady_clock::now() +
              std::chrono::milliseconds(std::llround(800 * std::clamp(life_s, 0.0, 86400.0)));
}

RestClient::Answer RestClient::call(const char* method, const std::string& path, const Json& body,
                                    std::initializer_list<long> expected) {
  const bool has_credential = properties_.contains("credential");
  const auto send = [&] {
    return http_.request(http_.base_path() + "/v1/" + path, body.is_null() ? std::nullopt : std::optional(body.dump()),
                         method);
  };
  const auto is_unknown_user = [](long status) { return status == 401 || status == 419; };
  if (has_credential && std::chrono::steady_clock::now() >= renew_at_) log_in();
  registry::Response response = send();
  if (has_credential && is_unknown_user(response.status)) {
    log_in();
    response = send();
  }
  const bool is_success = response.status / 100 == 2;
  const bool has_json = response.body.starts_with('{') || (is_success && !response.body.empty());
  Answer answer{response.status, has_json ? parse_json(response.body, "the answer of " + http_.title()) : Json()};
  if (is_success || std::ranges::count(expected, response.status) > 0) return answer;
  const std::string cause =
      fmt::format("{} answers HTTP {} to {} /v1/{:.200}", http_.title(), response.status, method, path);
  if (is_unknown_user(response.status))
    throw Error(ErrorKind::usage, cause, "Check token or credential in --iceberg-property").coded(codes::login_refused);
  const std::string message = text_at(answer.body, "/error/message");
  throw Error(ErrorKind::usage, message.empty() ? cause : fmt::format("{}: {:.400}", cause, message),
              response.status == 403 ? "Grant the catalog's user that right"
                                     : "Check the URL, and --iceberg-property warehouse");
}

}  // namespace detoast::iceberg
