#include "formats/debezium/config/column_mask.h"

#include <openssl/evp.h>

#include <array>
#include <charconv>
#include <map>
#include <memory>

#include "formats/connect/java_chars.h"
#include "processor/base/bytes.h"

namespace detoast {
namespace {

bool continues_character(char byte) { return (static_cast<unsigned char>(byte) & 0xC0U) == 0x80; }

/// Java writes each half of a surrogate pair as a character of its own, and a zero byte as two.
std::string modified_utf8(std::string_view text) {
  std::string out;
  while (!text.empty()) {
    if (!starts_astral(text[0]) || text.size() < 4) {
      out += text[0] == 0 ? std::string_view("\xC0\x80") : text.substr(0, 1);
      text.remove_prefix(1);
      continue;
    }
    for (const std::uint32_t unit : surrogates_of(take_character(text))) {
      for (const std::uint32_t byte : {0xE0U | unit >> 12U, 0x80U | (unit >> 6U & 0x3FU), 0x80U | (unit & 0x3FU)})
        out += static_cast<char>(byte);
    }
  }
  return out;
}

/// A String as ObjectOutputStream writes it: a header, then a tag and a length of two or of eight bytes.
std::string serialised(std::string_view text) {
  const std::string bytes = modified_utf8(text);
  const bool is_long = bytes.size() > 0xFFFF;
  std::string length;
  put_u64(length, bytes.size());
  return std::string("\xAC\xED\x00\x05", 4) + (is_long ? '\x7C' : '\x74') + length.substr(is_long ? 0 : 6) + bytes;
}

/// Null if OpenSSL lacks it. To fetch one takes longer than to hash a short value.
const EVP_MD* find_digest(const std::string& java_name) {
  thread_local std::map<std::string, std::shared_ptr<EVP_MD>> known;
  const auto [found, is_new] = known.try_emplace(java_name);
  if (is_new) {
    // OpenSSL knows Java's names, but for these.
    std::string name = java_name == "SHA" ? "SHA1" : java_name;
    if (name.starts_with("SHA-512/")) name.replace(0, 3, "SHA2");
    found->second.reset(EVP_MD_fetch(nullptr, name.c_str(), nullptr), EVP_MD_free);
  }
  return found->second.get();
}

std::optional<std::uint32_t> length_in(std::string_view name, std::string_view prefix) {
  if (!name.starts_with(prefix)) return std::nullopt;
  std::uint32_t length = 0;
  const char* const end = name.data() + name.size();
  const auto [stop, error] = std::from_chars(name.data() + prefix.size(), end, length);
  return error == std::errc{} && std::string_view(stop, end) == ".chars" ? std::optional(length) : std::nullopt;
}

}  // namespace

std::optional<ColumnMask> ColumnMask::named(std::string_view name) {
  if (const auto length = length_in(name, "column.truncate.to.")) return ColumnMask{Kind::truncate, *length};
  if (const auto length = length_in(name, "column.mask.with.")) return ColumnMask{Kind::constant, *length};
  constexpr std::string_view hash = "column.mask.hash.";
  constexpr std::string_view salt = ".with.salt.";
  if (!name.starts_with(hash)) return std::nullopt;
  const bool is_v2 = name.substr(hash.size()).starts_with("v2.");
  name.remove_prefix(hash.size() + (is_v2 ? 3 : 0));
  const std::string_view algorithm = name.substr(0, name.find('.'));
  if (!name.substr(algorithm.size()).starts_with(salt)) return std::nullopt;
  return ColumnMask{is_v2 ? Kind::hash_v2 : Kind::hash, 0, std::string(algorithm),
                    std::string(name.substr(algorithm.size() + salt.size()))};
}

std::optional<std::string> ColumnMask::hashed(std::string_view text) const {
  thread_local const std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  const auto add = [](std::string_view bytes) {
    return EVP_DigestUpdate(context.get(), bytes.data(), bytes.size()) == 1;
  };
  const EVP_MD* const type = find_digest(algorithm);
  std::array<unsigned char, EVP_MAX_MD_SIZE> digest{};
  unsigned size = 0;
  if (type == nullptr || EVP_DigestInit_ex(context.get(), type, nullptr) != 1 || !add(salt) ||
      !(kind == Kind::hash ? add(serialised(text)) : add(text)) ||
      EVP_DigestFinal_ex(context.get(), digest.data(), &size) != 1) {
    return std::nullopt;
  }
  std::string hex;
  append_hex(hex, {reinterpret_cast<const char*>(digest.data()), size});
  return hex;
}

std::string_view ColumnMask::applied(std::string_view text, std::optional<int> max_length, Arena& arena) const {
  if (kind == Kind::constant) return arena.copy(std::string(length, '*'));
  if (is_hash()) return arena.copy(hashed(text).value()).substr(0, max_length ? *max_length : SIZE_MAX);
  // Java would keep half of a character.
  const std::optional<std::string_view> cut = first_java_chars(text, length);
  return cut ? *cut : first_java_chars(text, length - 1).value();
}

std::optional<std::string_view> first_java_chars(std::string_view text, std::size_t length) {
  std::size_t counted = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (continues_character(text[i])) continue;
    if (counted == length) return text.substr(0, i);
    counted += starts_astral(text[i]) ? 2 : 1;
    if (counted > length) return std::nullopt;
  }
  return text;
}

}  // namespace detoast
