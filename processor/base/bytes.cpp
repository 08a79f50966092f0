#include "processor/base/bytes.h"

#include <openssl/evp.h>

#include "detoast/error.h"

namespace detoast {
namespace {

int hex_digit(char c) {
  if (c >= '0' && c <= '9') return c - '0';
  if (c >= 'a' && c <= 'f') return c - 'a' + 10;
  if (c >= 'A' && c <= 'F') return c - 'A' + 10;
  return -1;
}

}  // namespace

void ByteReader::expect_version(std::uint8_t version) {
  if (u8() != version)
    throw Error(ErrorKind::usage, std::string(what_) + " was written by a newer detoast", "Upgrade detoast");
}

void ByteReader::fail() const {
  throw Error(kind_, std::string(what_) +
                         (kind_ == ErrorKind::input ? " is truncated, or has a length past its end" : " is damaged"));
}

void append_base64(std::string& out, std::string_view bytes) {
  const std::size_t start = out.size();
  // OpenSSL ends the text with a zero byte.
  out.resize(start + (bytes.size() + 2) / 3 * 4 + 1);
  EVP_EncodeBlock(reinterpret_cast<unsigned char*>(out.data() + start),
                  reinterpret_cast<const unsigned char*>(bytes.data()), static_cast<int>(bytes.size()));
  out.pop_back();
}

bool decode_base64(std::string_view text, std::string& out) {
  if (text.size() % 4 != 0) return false;
  out.resize(text.size() / 4 * 3);
  const int size = EVP_DecodeBlock(reinterpret_cast<unsigned char*>(out.data()),
                                   reinterpret_cast<const unsigned char*>(text.data()), static_cast<int>(text.size()));
  const int padding = text.ends_with("==") ? 2 : text.ends_with('=') ? 1 : 0;
  if (size < padding) return false;
  out.resize(static_cast<std::size_t>(size - padding));
  return true;
}

void append_hex(std::string& out, std::string_view bytes) {
  constexpr std::string_view digits = "0123456789abcdef";
  for (const char byte : bytes) {
    out.push_back(digits[static_cast<std::uint8_t>(byte) >> 4U]);
    out.push_back(digits[static_cast<std::uint8_t>(byte) & 15U]);
  }
}

bool decode_hex(std::string_view text, std::string& out) {
  if (text.size() % 2 != 0) return false;
  out.resize(text.size() / 2);
  for (std::size_t i = 0; i < out.size(); ++i) {
    const int high = hex_digit(text[2 * i]);
    const int low = hex_digit(text[2 * i + 1]);
    if (high < 0 || low < 0) return false;
    out[i] = static_cast<char>(high * 16 + low);
  }
  return true;
}

}  // namespace detoast
