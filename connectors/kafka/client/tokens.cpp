#include "connectors/kafka/client/tokens.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>
#include <strings.h>

#include <algorithm>
#include <array>
#include <sstream>

#include "detoast/error.h"
#include "formats/json/json_text.h"
#include "formats/registry/http.h"
#include "processor/base/bytes.h"
#include "processor/base/codes.h"
#include "processor/base/command_output.h"

namespace detoast::kafka {
namespace {

using Json = nlohmann::json;
using WallClock = std::chrono::system_clock;

const std::string oauth = "sasl.oauthbearer.";
constexpr std::chrono::seconds command_patience{20};
// For a token that does not say.
constexpr std::int64_t assumed_life_s = 300;
constexpr std::int64_t max_life_s = 86'400;

Json flat_object(std::string_view text) {
  const Json json = Json::parse(text, [](int depth, Json::parse_event_t, const Json&) { return depth < 2; }, false);
  return json.is_object() ? json : Json::object();
}

std::string string_in(const Json& object, const char* name) {
  return object.contains(name) && object[name].is_string() ? object[name].get<std::string>() : "";
}

/// Empty unless it is a JSON Web Token.
Json claims_of(const std::string& token) {
  if (std::ranges::count(token, '.') != 2) return Json::object();
  std::string part = token.substr(token.find('.') + 1, token.rfind('.') - token.find('.') - 1);
  std::ranges::replace(part, '-', '+');
  std::ranges::replace(part, '_', '/');
  part.append((4 - part.size() % 4) % 4, '=');
  std::string json;
  return decode_base64(part, json) ? flat_object(json) : Json::object();
}

}  // namespace

bool is_token_setting(std::string_view name) {
  constexpr std::array own{"method", "client.id", "client.secret", "token.endpoint.url", "scope", "extensions"};
  return name == token_command_setting || name == "https.ca.location" ||
         (name.starts_with(oauth) && std::ranges::count(own, name.substr(oauth.size())) > 0);
}

std::optional<Token> Token::parse(std::string_view answer) {
  const Json wrapper = flat_object(answer);
  Token token{.value = wrapper.empty() ? std::string(trim_json_space(answer)) : string_in(wrapper, "access_token"),
              .got_at = WallClock::now()};
  const auto is_in_token = [](unsigned char c) {
    return std::isalnum(c) != 0 || std::string_view("-._~+/=").find(static_cast<char>(c)) != std::string_view::npos;
  };
  if (token.value.empty() || !std::ranges::all_of(token.value, is_in_token)) return std::nullopt;
  const Json claims = claims_of(token.value);
  token.principal = string_in(claims, "sub").empty() ? "detoast" : string_in(claims, "sub");
  double life_s = assumed_life_s;
  if (wrapper.contains("expires_in") && wrapper["expires_in"].is_number()) life_s = wrapper["expires_in"];
  if (claims.contains("exp") && claims["exp"].is_number())
    life_s = claims["exp"].get<double>() - static_cast<double>(WallClock::to_time_t(token.got_at));
  token.expires_at =
      token.got_at + std::chrono::seconds(static_cast<std::int64_t>(std::clamp<double>(life_s, 0, max_life_s)));
  return token;
}

Tokens* Tokens::of(const Properties& properties) {
  const auto has = [&](const std::string& name, const std::string& value) {
    const auto found = properties.find(name);
    return found != properties.end() && strncasecmp(found->second.c_str(), value.data(), value.size()) == 0;
  };
  const bool has_command = properties.contains(token_command_setting);
  const bool is_oidc = has(oauth + "method", "oidc");
  if (!has_command && !is_oidc) return nullptr;
  if (has_command && is_oidc)
    throw Error(ErrorKind::usage, "--kafka-token-command and sasl.oauthbearer.method=oidc are both given",
                "Choose one");
  if (!has("sasl.mechanism", "oauthbearer") || !has("security.protocol", "sasl_")) {
    throw Error(ErrorKind::usage, "a token for Kafka is of no use without OAUTHBEARER",
                "Set security.protocol=SASL_SSL and sasl.mechanism=OAUTHBEARER with -X or -F");
  }
  // Newer builds of librdkafka have other grants.
  if (has(oauth + "grant.type", "urn:") || has(oauth + "metadata.authentication.type", "azure")) return nullptr;

  Properties settings = properties;
  std::erase_if(settings, [](const auto& entry) { return !is_token_setting(entry.first); });
  static std::mutex mutex;
  // A client's thread can outlast main().
  static auto* const all = new std::map<Properties, Tokens>();
  const std::lock_guard lock(mutex);
  return &all->try_emplace(settings, settings).first->second;
}

Tokens::Tokens(Properties settings) : settings_(std::move(settings)) {
  for (const char* name : {"token.endpoint.url", "client.id", "client.secret"}) {
    if (setting(token_command_setting).empty() && setting(oauth + name).empty())
      throw Error(ErrorKind::usage, fmt::format("sasl.oauthbearer.method=oidc needs {}{}", oauth, name),
                  "Set it with -X or -F");
  }
  std::istringstream list(setting(oauth + "extensions"));
  for (std::string entry; std::getline(list, entry, ',');) {
    const std::size_t equals = entry.find('=');
    if (equals == std::string::npos)
      throw Error(ErrorKind::usage, "sasl.oauthbearer.extensions is not of the form NAME=VALUE,NAME=VALUE");
    extensions_.emplace_back(trim_json_space(std::string_view(entry).substr(0, equals)));
    extensions_.emplace_back(trim_json_space(std::string_view(entry).substr(equals + 1)));
  }
}

std::string Tokens::setting(const std::string& name) const {
  return settings_.contains(name) ? settings_.at(name) : "";
}

std::string Tokens::ask_server() const {
  const StopFlag never;
  registry::Http http({.url = setting(oauth + "token.endpoint.url"),
                       .ca_file = setting("https.ca.location"),
                       .login = setting(oauth + "client.id") + ':' + setting(oauth + "client.secret")},
                      never,
                      {"the token server", "sasl.oauthbearer.token.endpoint.url", "and https.ca.location",
                       "application/x-www-form-urlencoded"});
  const std::string scope = setting(oauth + "scope");
  const registry::Response response = http.request(
      http.whole_path(), "grant_type=client_credentials" + (scope.empty() ? "" : "&scope=" + http.escape(scope)));
  if (response.status == 200) return response.body;
  // The rest of its answer may quote the secret.
  std::string why = string_in(flat_object(response.body), "error");
  if (!why.starts_with("invalid_") && !why.starts_with("un")) why.clear();
  throw Error(ErrorKind::usage,
              fmt::format("{} gives no token for Kafka (HTTP {}{}{:.30})", http.title(), response.status,
                          why.empty() ? "" : ", ", why),
              "Check sasl.oauthbearer.token.endpoint.url, .client.id, .client.secret and .scope")
      .coded(codes::login_refused);
}

Token Tokens::get() {
  const std::lock_guard lock(mutex_);
  if (is_forgotten_.exchange(false)) token_ = {};
  if (WallClock::now() < token_.got_at + (token_.expires_at - token_.got_at) / 2) return token_;
  const std::string command = setting(token_command_setting);
  const char* const giver = command.empty() ? "the token server" : "--kafka-token-command";
  const std::optional<Token> token =
      Token::parse(command.empty() ? ask_server() : command_output(command, giver, command_patience));
  if (!token) {
    throw Error(ErrorKind::usage, fmt::format("what {} gives is no token", giver),
                "It must be the token alone, or JSON with access_token");
  }
  if (token->expires_at <= WallClock::now())
    throw Error(ErrorKind::transient, fmt::format("the token that {} gives has expired", giver), "Check the clocks");
  return token_ = *token;
}

}  // namespace detoast::kafka
