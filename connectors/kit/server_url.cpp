#include "connectors/kit/server_url.h"

#include <algorithm>
#include <charconv>

#include "processor/base/bytes.h"

namespace detoast {
namespace {

std::string percent_decoded(std::string_view text, const Error& refusal) {
  std::string decoded;
  for (std::size_t i = 0; i < text.size(); ++i) {
    std::string byte(1, text[i]);
    if (text[i] == '%') {
      if (i + 2 >= text.size() || !decode_hex(text.substr(i + 1, 2), byte) || byte[0] == '\0') throw Error(refusal);
      i += 2;
    }
    decoded += byte;
  }
  return decoded;
}

/// Leaves in `text` what stands before the first `separator`, and returns what follows it.
std::optional<std::string_view> cut(std::string_view& text, char separator) {
  const std::size_t at = text.find(separator);
  if (at == std::string_view::npos) return std::nullopt;
  const std::string_view rest = text.substr(at + 1);
  text = text.substr(0, at);
  return rest;
}

}  // namespace

ServerUrl::ServerUrl(std::string_view url, std::initializer_list<std::string_view> known, const Error& refusal)
    : scheme(url.substr(0, url.find("://"))) {
  std::string_view rest = url.substr(std::min(scheme.size() + 3, url.size()));
  for (std::optional<std::string_view> query = cut(rest, '?'); query;) {
    std::string_view name = *query;
    query = cut(name, '&');
    const std::optional<std::string_view> value = cut(name, '=');
    if (!value || std::ranges::count(known, name) == 0) throw Error(refusal);
    parameters[std::string(name)] = percent_decoded(*value, refusal);
  }
  const std::string_view encoded_path = cut(rest, '/').value_or("");
  if (const std::optional<std::string_view> place = cut(rest, '@')) {
    if (const std::optional<std::string_view> secret = cut(rest, ':')) password = percent_decoded(*secret, refusal);
    user = percent_decoded(rest, refusal);
    rest = *place;
  }
  // An unescaped @ or / in a password would leave a part of it in these, which errors quote.
  if (rest.find('@') != std::string_view::npos || encoded_path.find('@') != std::string_view::npos)
    throw Error(refusal);
  path = percent_decoded(encoded_path, refusal);

  if (const std::size_t colon = rest.rfind(':'); colon != std::string_view::npos && !rest.ends_with(']')) {
    const auto [stop, error] = std::from_chars(rest.data() + colon + 1, rest.data() + rest.size(), port);
    if (error != std::errc{} || stop != rest.data() + rest.size() || port > 65535) throw Error(refusal);
    rest = rest.substr(0, colon);
  }
  host =
      percent_decoded(rest.starts_with('[') && rest.ends_with(']') ? rest.substr(1, rest.size() - 2) : rest, refusal);
}

}  // namespace detoast
