#include "connectors/mysql/values/charsets.h"

#include <algorithm>

#include "detoast/error.h"

namespace detoast::mysql {
namespace {

[[noreturn]] void fail_unknown_charset(const std::string& what) {
  throw Error(ErrorKind::failed, "the binlog has texts in " + what + ", which the server does not list");
}

}  // namespace

Charset::Charset(std::string its_name, unsigned its_max_bytes, Ask ask)
    : name(std::move(its_name)),
      max_bytes(its_max_bytes),
      ask_(std::move(ask)),
      is_utf8_(name.starts_with("utf8") || name == "binary"),
      extends_ascii_(!name.starts_with("utf") && name != "ucs2" && name != "swe7") {}

std::size_t Charset::first_size(std::string_view bytes) const {
  const auto byte = [&](std::size_t i) { return i < bytes.size() ? static_cast<unsigned char>(bytes[i]) : 0U; };
  if (max_bytes == 1 || (extends_ascii_ && byte(0) <= 0x80)) return 1;
  if (name == "utf32") return 4;
  if (name.starts_with("utf16")) return (byte(name == "utf16" ? 0 : 1) & 0xFCU) == 0xD8 ? 4 : 2;
  if (name == "gb18030") return byte(1) >= '0' && byte(1) <= '9' ? 4 : 2;
  if (name == "sjis" || name == "cp932") return byte(0) >= 0xA0 && byte(0) < 0xE0 ? 1 : 2;
  return max_bytes == 3 && byte(0) == 0x8F ? 3 : 2;
}

void Charset::learn(std::string_view bytes) {
  constexpr std::size_t most_at_once = 500;
  std::vector<std::string> unknown;
  while (!bytes.empty() && unknown.size() < most_at_once) {
    const std::string_view character = bytes.substr(0, first_size(bytes));
    bytes.remove_prefix(character.size());
    if (!known_.contains(character) && std::ranges::count(unknown, character) == 0) unknown.emplace_back(character);
  }
  const std::vector<std::string> texts = ask_(name, unknown);
  for (std::size_t i = 0; i < unknown.size(); ++i) known_[unknown[i]] = texts.at(i);
}

std::string_view Charset::to_utf8(std::string_view bytes, std::string& scratch) {
  const auto is_plain = [&](unsigned char c) { return c < 0x80 && extends_ascii_; };
  if (is_utf8_ || std::ranges::all_of(bytes, is_plain)) return bytes;
  for (scratch.clear(); !bytes.empty();) {
    const std::string_view character = bytes.substr(0, first_size(bytes));
    if (is_plain(character[0])) {
      scratch += character;
    } else if (const auto found = known_.find(character); found != known_.end()) {
      scratch += found->second;
    } else {
      learn(bytes);
      continue;
    }
    bytes.remove_prefix(character.size());
  }
  return scratch;
}

void Charsets::add(unsigned collation, const std::string& name, unsigned max_bytes, const Charset::Ask& ask) {
  by_collation_[collation] = &by_name_.try_emplace(name, name, std::max(max_bytes, 1U), ask).first->second;
}

Charset& Charsets::named(const std::string& name) {
  if (!by_name_.contains(name)) fail_unknown_charset("the character set " + name);
  return by_name_.at(name);
}

Charset& Charsets::of_collation(unsigned number) {
  if (!by_collation_.contains(number)) fail_unknown_charset("the collation " + std::to_string(number));
  return *by_collation_.at(number);
}

}  // namespace detoast::mysql
