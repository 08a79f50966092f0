#include "formats/debezium/encode/java_values.h"

#include <openssl/bn.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <memory>

#include "processor/base/bytes.h"

namespace detoast {
namespace {

void negate_bytes(std::string& bytes) {
  for (char& byte : bytes) byte = static_cast<char>(~byte);
  for (auto byte = bytes.rbegin(); byte != bytes.rend(); ++byte) {
    *byte = static_cast<char>(static_cast<unsigned char>(*byte) + 1);
    if (*byte != 0) break;
  }
}

}  // namespace

void append_java_double(std::string& out, double value) {
  const bool is_plain = value == 0 || (std::abs(value) >= 1e-3 && std::abs(value) < 1e7);
  std::array<char, 48> buffer{};
  const std::string_view printed(buffer.data(),
                                 std::to_chars(buffer.data(), buffer.data() + buffer.size(), value,
                                               is_plain ? std::chars_format::fixed : std::chars_format::scientific)
                                     .ptr);
  const std::string_view mantissa = printed.substr(0, printed.find('e'));
  out.append(mantissa).append(mantissa.find('.') == std::string_view::npos ? ".0" : "");
  if (is_plain) return;
  // The exponent has a sign and at least two digits.
  const std::string_view exponent = printed.substr(mantissa.size() + 1);
  out.append(exponent[0] == '-' ? "E-" : "E").append(exponent.substr(exponent[1] == '0' ? 2 : 1));
}

void append_unscaled(std::string& out, bool negative, const std::string& digits) {
  BIGNUM* parsed = nullptr;
  const int taken = BN_dec2bn(&parsed, digits.empty() ? "0" : digits.c_str());
  const std::unique_ptr<BIGNUM, decltype(&BN_free)> number(parsed, BN_free);
  if (taken == 0 || (!digits.empty() && static_cast<std::size_t>(taken) != digits.size()))
    throw Error(ErrorKind::failed, "the source sent a decimal that is no number");
  std::string bytes(static_cast<std::size_t>(BN_num_bytes(number.get())) + 1, '\0');
  BN_bn2bin(number.get(), reinterpret_cast<unsigned char*>(bytes.data()) + 1);
  if (negative) negate_bytes(bytes);
  const bool sign_repeats = bytes.size() > 1 && (static_cast<unsigned char>(bytes[0] ^ bytes[1]) & 0x80U) == 0;
  append_base64(out += '"', std::string_view(bytes).substr(sign_repeats ? 1 : 0));
  out += '"';
}

std::string scaled_digits(std::string_view unscaled, std::size_t scale) {
  std::string bytes(unscaled);
  const bool negative = !bytes.empty() && (static_cast<unsigned char>(bytes[0]) & 0x80U) != 0;
  if (negative) negate_bytes(bytes);
  const std::unique_ptr<BIGNUM, decltype(&BN_free)> number(
      BN_bin2bn(reinterpret_cast<const unsigned char*>(bytes.data()), static_cast<int>(bytes.size()), nullptr),
      BN_free);
  const std::unique_ptr<char, void (*)(char*)> digits(number ? BN_bn2dec(number.get()) : nullptr,
                                                      [](char* text) { OPENSSL_free(text); });
  if (!digits) throw std::bad_alloc();
  std::string text(digits.get());
  text.insert(0, scale + 1 - std::min(text.size(), scale + 1), '0');
  if (scale > 0) text.insert(text.size() - scale, ".");
  return negative ? '-' + text : text;
}

void append_binary(std::string& out, std::string_view bytes, BinaryMode mode) {
  const auto start = std::ssize(out);
  (mode == BinaryMode::hex ? append_hex : append_base64)(out += '"', bytes);
  out += '"';
  if (mode != BinaryMode::base64_url) return;
  std::replace(out.begin() + start, out.end(), '+', '-');
  std::replace(out.begin() + start, out.end(), '/', '_');
}

}  // namespace detoast
