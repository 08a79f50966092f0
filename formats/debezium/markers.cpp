#include "formats/debezium/markers.h"

#include <fmt/core.h>
#include <openssl/evp.h>

#include <algorithm>
#include <array>

#include "detoast/error.h"
#include "formats/json/json_text.h"
#include "processor/base/bytes.h"

namespace detoast {
namespace {

// A stored value is compared with the marker only if it is short enough to sit in its row's record.
constexpr std::size_t max_placeholder_bytes = 200;

std::string placeholder_bytes(std::string_view placeholder) {
  std::string bytes(placeholder);
  if (placeholder.starts_with("hex:") && !decode_hex(placeholder.substr(4), bytes)) {
    throw Error(ErrorKind::usage, "--marker starts with hex: but is not pairs of hex digits", "Write it as hex:41ff00");
  }
  if (bytes.empty() || bytes.size() > max_placeholder_bytes) {
    throw Error(ErrorKind::usage, fmt::format("--marker must be 1 to {} bytes long", max_placeholder_bytes),
                "Give it the connector's unavailable.value.placeholder");
  }
  return bytes;
}

/// Decodes as Java does: each longest start of a sequence that is not valid UTF-8 becomes U+FFFD.
std::string lenient_utf8(std::string_view bytes) {
  std::string text;
  while (!bytes.empty()) {
    const auto byte = [&](std::size_t i) { return static_cast<unsigned char>(bytes[i]); };
    const unsigned lead = byte(0);
    const std::size_t wanted = lead < 0x80 ? 1 : lead < 0xC2 || lead > 0xF4 ? 0 : lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
    unsigned low = lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80;
    unsigned high = lead == 0xF4 ? 0x8F : 0xBF;
    std::size_t size = 1;
    for (; size < wanted && size < bytes.size() && byte(size) >= low && byte(size) <= high; ++size) {
      low = 0x80;
      high = 0xBF;
    }
    const bool is_surrogate = lead == 0xED && size > 1 && byte(1) >= 0xA0;
    text += size == wanted && !is_surrogate ? bytes.substr(0, size) : "\xEF\xBF\xBD";
    bytes.remove_prefix(size);
  }
  return text;
}

/// A version 3 UUID of the bytes alone.
std::string name_uuid(std::string_view bytes) {
  std::array<unsigned char, 16> digest{};
  // Asking for a provider outside FIPS mode: this is a name, not a protection.
  if (EVP_Q_digest(nullptr, "MD5", "-fips", bytes.data(), bytes.size(), digest.data(), nullptr) != 1) {
    throw Error(ErrorKind::failed, "OpenSSL has no MD5, which the marker of uuid[] columns is made with",
                "Enable OpenSSL's default provider");
  }
  digest[6] = (digest[6] & 0x0FU) | 0x30U;
  digest[8] = (digest[8] & 0x3FU) | 0x80U;
  std::string uuid;
  append_hex(uuid, {reinterpret_cast<const char*>(digest.data()), digest.size()});
  for (const std::size_t at : {20, 16, 12, 8}) uuid.insert(at, 1, '-');
  return uuid;
}

}  // namespace

Markers::Markers(std::string_view placeholder)
    : bytes_(placeholder_bytes(placeholder)), text_(lenient_utf8(bytes_)), uuid_(name_uuid(bytes_)) {
  const std::string text = json_string(text_);
  std::string base64;
  append_base64(base64, bytes_);
  base64 = json_string(base64);
  std::string numbers;
  for (const char byte : bytes_) numbers += fmt::format("{}{}", numbers.empty() ? "" : ",", std::int8_t(byte));
  const std::string map = fmt::format("{{{0}:{0}}}", text);

  const auto set = [&](MarkerForm form, std::string json) { forms_[static_cast<std::size_t>(form)] = std::move(json); };
  set(MarkerForm::text, text);
  set(MarkerForm::base64, base64);
  set(MarkerForm::hstore_text, json_string(map));
  set(MarkerForm::hstore_map, map);
  set(MarkerForm::text_array, "[" + text + "]");
  set(MarkerForm::base64_array, "[" + base64 + "]");
  set(MarkerForm::number_array, "[" + numbers + "]");
  set(MarkerForm::uuid_array, "[" + json_string(uuid_) + "]");

  min_bytes_ = text.size();
  for (std::size_t i = 1; i < forms_.size(); ++i) {
    min_bytes_ = std::min(min_bytes_, forms_[i].size());
    // Room for \u escapes and for indentation.
    max_bytes_ = std::max(max_bytes_, forms_[i].size() * 12 + 64);
  }
}

MarkerForm Markers::match(std::string_view json) const {
  if (json.size() < min_bytes_ || json.size() > max_bytes_) return MarkerForm::none;
  std::string canonical;
  if (json[0] != '"' || json.find('\\') != std::string_view::npos) {
    append_canonical(canonical, json);
    json = canonical;
  }
  const auto* const found = std::find(forms_.begin() + 1, forms_.end(), json);
  return found == forms_.end() ? MarkerForm::none : static_cast<MarkerForm>(found - forms_.begin());
}

}  // namespace detoast
