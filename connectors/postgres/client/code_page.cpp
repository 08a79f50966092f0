#include "connectors/postgres/client/code_page.h"

#include <fmt/core.h>
#include <iconv.h>

#include <algorithm>
#include <bit>
#include <mutex>

namespace detoast::postgres {
namespace {

/// Empty for an encoding in which every byte has a character, or a character can have several bytes.
std::string iconv_name(std::string_view encoding) {
  if (encoding.starts_with("WIN125") || encoding == "WIN874") return "CP" + std::string(encoding.substr(3));
  if (encoding.starts_with("ISO_8859_")) return "ISO-8859-" + std::string(encoding.substr(9));
  return encoding == "LATIN3" ? "ISO-8859-3" : "";
}

std::string character_of(iconv_t converter, char byte) {
  std::array<char, 8> character{};
  char* in = &byte;
  char* out = character.data();
  std::size_t in_left = 1;
  std::size_t out_left = character.size();
  iconv(converter, &in, &in_left, &out, &out_left);
  // It holds a letter back, in case an accent follows.
  iconv(converter, nullptr, nullptr, &out, &out_left);
  return out == character.data() ? fmt::format("\xFF{:02x}", static_cast<unsigned char>(byte))
                                 : std::string(character.data(), out);
}

}  // namespace

bool is_ascii(std::string_view text) {
  return std::ranges::all_of(text, [](char c) { return static_cast<unsigned char>(c) < 0x80; });
}

const CodePage* CodePage::of(std::string_view server_encoding) {
  static std::mutex mutex;
  static std::map<std::string, CodePage> pages;
  const std::string name = iconv_name(server_encoding);
  if (name.empty()) return nullptr;
  const std::lock_guard lock(mutex);
  if (const auto known = pages.find(name); known != pages.end()) return &known->second;
  iconv_t converter = iconv_open("UTF-8", name.c_str());
  if (reinterpret_cast<std::intptr_t>(converter) == -1) return nullptr;
  CodePage& page = pages[name];
  for (std::size_t i = 0; i < page.characters_.size(); ++i) {
    const auto byte = static_cast<char>(0x80 + i);
    page.bytes_[page.characters_.at(i) = character_of(converter, byte)] = byte;
  }
  iconv_close(converter);
  return &page;
}

std::string CodePage::to_utf8(std::string_view text) const {
  std::string converted;
  converted.reserve(text.size() + text.size() / 8);
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    byte < 0x80 ? converted += c : converted += characters_.at(byte - 0x80U);
  }
  return converted;
}

std::optional<std::string> CodePage::from_utf8(std::string_view text) const {
  std::string converted;
  while (!text.empty()) {
    const auto first = static_cast<unsigned char>(text[0]);
    const std::string_view character =
        text.substr(0, first < 0x80    ? 1
                       : first == 0xFF ? 3
                                       : static_cast<std::size_t>(std::countl_one(first)));
    const auto found = first < 0x80 ? bytes_.end() : bytes_.find(character);
    if (first >= 0x80 && found == bytes_.end()) return std::nullopt;
    converted += first < 0x80 ? text[0] : found->second;
    text.remove_prefix(character.size());
  }
  return converted;
}

}  // namespace detoast::postgres
