#include "formats/offload/offloader.h"

#include <fmt/core.h>

#include "detoast/error.h"
#include "formats/json/json_cursor.h"
#include "formats/json/json_text.h"

namespace detoast {
namespace {

constexpr std::string_view reference_prefix = "detoast/offload/";
constexpr std::size_t hash_digits = 64;
// Someone else may remove old objects, so the store is asked again after a while.
constexpr std::chrono::minutes stored_lifetime{10};
constexpr std::size_t max_stored = 10'000;

/// The text that a string or an array spells, if it can be a reference.
std::string spelled(std::string_view json) {
  constexpr std::size_t max_bytes = 12 * (reference_prefix.size() + hash_digits);
  if (json.size() > max_bytes) return {};
  std::string plain;
  append_canonical(plain, json);
  JsonCursor cursor(plain);
  const bool is_array = cursor.skip("[");
  std::string text;
  if (std::string_view inside; cursor.string(inside)) text = inside;
  for (double code = 0; is_array && cursor.number(code) && code >= 0 && code < 128; cursor.skip(","))
    text += static_cast<char>(code);
  return (!is_array || cursor.skip("]")) && cursor.is_done() ? text : "";
}

}  // namespace

bool may_have_reference(std::string_view text) {
  return text.find("offload") != std::string_view::npos || text.find("[100,101,116,111,") != std::string_view::npos;
}

std::string Offloader::store(std::string_view json) {
  const std::string name = sha256_hex(json);
  if (stored_.size() >= max_stored || Clock::now() - stored_since_ > stored_lifetime) {
    stored_.clear();
    stored_since_ = Clock::now();
  }
  if (!stored_.contains(name) && !store_->has(name)) store_->put(name, json);
  stored_.insert(name);
  return std::string(reference_prefix) + name;
}

std::optional<std::string> Offloader::trade_members(std::string_view object, Trade trade) {
  Arena arena;
  JsonIndex index;
  const std::string_view padded = arena.copy(object);
  std::string traded;
  const char* copied = padded.data();
  for (const JsonValue member : index.parse(padded)) {
    const std::optional<std::string> other = member.is(JsonType::object) ? std::nullopt : (this->*trade)(member.raw());
    if (!other) continue;
    traded.append(copied, member.raw().data()) += *other;
    copied = member.raw().data() + member.raw().size();
  }
  return traded.empty() ? std::nullopt : std::optional(traded.append(copied, padded.data() + padded.size()));
}

std::optional<std::string> Offloader::offload(std::string_view json) {
  if (!is_large(json.size())) return std::nullopt;
  if (json.starts_with('{')) return trade_members(json, &Offloader::offload);
  if (json.starts_with('"')) return json_string(store(json));
  if (!json.starts_with('[')) return std::nullopt;
  std::string_view elements = json.substr(1);
  while (elements.starts_with("null,")) elements.remove_prefix(5);
  // Floats that are not finite are strings too.
  const bool is_number = is_digit(elements[0]) || elements[0] == '-' || elements.starts_with(R"("NaN")") ||
                         elements.starts_with(R"("Infinity")") || elements.starts_with(R"("-Infinity")");
  if (!is_number) return elements[0] == '"' ? std::optional('[' + json_string(store(json)) + ']') : std::nullopt;
  std::string codes;
  for (const char c : store(json)) append_number(codes += codes.empty() ? '[' : ',', static_cast<int>(c));
  return codes + ']';
}

std::optional<std::string> Offloader::resolve(std::string_view json) {
  if (json.starts_with('{')) return trade_members(json, &Offloader::resolve);
  const std::string text = spelled(json);
  if (!text.starts_with(reference_prefix)) return std::nullopt;
  const std::string name = text.substr(reference_prefix.size());
  if (name.size() != hash_digits || name.find_first_not_of("0123456789abcdef") != std::string::npos)
    return std::nullopt;
  std::optional<std::string> value = store_->get(name);
  if (value && sha256_hex(*value) == name) return value;
  throw Error(ErrorKind::input, fmt::format("the offloaded value {} is {}", name, value ? "damaged" : "missing"),
              "Give --offload the place that the events' writer had");
}

}  // namespace detoast
