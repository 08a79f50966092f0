#include "connectors/mysql/client/address.h"

#include <strings.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "detoast/error.h"
#include "processor/base/bytes.h"

namespace detoast::mysql {
namespace {

[[noreturn]] void refuse() {
  throw Error(ErrorKind::usage, "the MySQL URL is not valid",
              "Write it as mysql://USER@HOST:PORT/DATABASE, with any special character percent-encoded; its parameters "
              "are socket, ssl-mode=required, ssl-ca, ssl-cert and ssl-key");
}

std::string percent_decoded(std::string_view text) {
  std::string decoded;
  for (std::size_t i = 0; i < text.size(); ++i) {
    std::string byte(1, text[i]);
    if (text[i] == '%') {
      if (i + 2 >= text.size() || !decode_hex(text.substr(i + 1, 2), byte) || byte[0] == '\0') refuse();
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

bool Address::is_one(std::string_view url) { return url.starts_with("mysql://") || url.starts_with("mariadb://"); }

Address::Address(std::string_view url) {
  std::string_view rest = url.substr(url.find("://") + 3);
  for (std::optional<std::string_view> query = cut(rest, '?'); query;) {
    constexpr std::array<std::string_view, 5> known{"socket", "ssl-mode", "ssl-ca", "ssl-cert", "ssl-key"};
    std::string_view name = *query;
    query = cut(name, '&');
    const std::optional<std::string_view> value = cut(name, '=');
    if (!value || std::ranges::count(known, name) == 0) refuse();
    if (name == "ssl-mode" && strcasecmp(std::string(*value).c_str(), "required") != 0) refuse();
    parameters[std::string(name)] = percent_decoded(*value);
  }
  const std::string_view path = cut(rest, '/').value_or("");
  if (const std::optional<std::string_view> place = cut(rest, '@')) {
    if (const std::optional<std::string_view> secret = cut(rest, ':')) password = percent_decoded(*secret);
    user = percent_decoded(rest);
    rest = *place;
  }
  // An unescaped @ or / in a password would leave a part of it in these, which errors quote.
  if (rest.find('@') != std::string_view::npos || path.find('@') != std::string_view::npos) refuse();
  database = percent_decoded(path);

  if (const std::size_t colon = rest.rfind(':'); colon != std::string_view::npos && !rest.ends_with(']')) {
    const auto [stop, error] = std::from_chars(rest.data() + colon + 1, rest.data() + rest.size(), port);
    if (error != std::errc{} || stop != rest.data() + rest.size() || port > 65535) refuse();
    rest = rest.substr(0, colon);
  }
  host = percent_decoded(rest.starts_with('[') && rest.ends_with(']') ? rest.substr(1, rest.size() - 2) : rest);
}

}  // namespace detoast::mysql
