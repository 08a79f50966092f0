#include "formats/json/json_skeleton.h"

#include <simdjson.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "formats/json/json_text.h"

namespace detoast {
namespace {

// The parser is as quick on a long text, most of which is long strings.
constexpr std::size_t max_text_bytes = std::size_t{16} << 10U;
// Taking a skeleton costs about as much as this many matches save.
constexpr std::size_t paying_matches = 2;
constexpr std::size_t max_skipped_offers = 64;

// The text is looked at eight bytes at a time, which its padding allows.
using Word = std::uint64_t;
constexpr Word ones = 0x0101010101010101;
constexpr Word high_bits = ones * 0x80;

/// The first byte is the lowest.
Word word_at(const char* bytes) {
  Word word = 0;
  std::memcpy(&word, bytes, sizeof word);
  return std::endian::native == std::endian::little ? word : __builtin_bswap64(word);
}

/// The lowest bit of the result is the high bit of the first byte that is below `limit`.
Word first_below(Word word, Word limit) { return (word - ones * limit) & ~word & high_bits; }
Word first_equal(Word word, Word byte) { return first_below(word ^ (ones * byte), 1); }

bool same_bytes(const char* text, const char* fixed, std::size_t size) {
  if (size > 4 * sizeof(Word)) return std::memcmp(text, fixed, size) == 0;
  for (; size >= sizeof(Word); size -= sizeof(Word), text += sizeof(Word), fixed += sizeof(Word)) {
    if (word_at(text) != word_at(fixed)) return false;
  }
  return ((word_at(text) ^ word_at(fixed)) & ((Word{1} << (8 * size)) - 1)) == 0;
}

// Each of these returns the byte after the scalar, or null if that is not valid.

const char* skip_string(const char* quote, const char* end) {
  Word all_bits = 0;
  bool has_escapes = false;
  for (const char* at = quote + 1; at < end;) {
    const Word word = word_at(at);
    all_bits |= word;
    const Word special = first_equal(word, '"') | first_equal(word, '\\') | first_below(word, ' ');
    if (special == 0) {
      at += sizeof word;
      continue;
    }
    at += std::countr_zero(special) / 8;
    if (*at == '\\') {
      has_escapes = true;
      at += 2;
      continue;
    }
    if (*at != '"' || at >= end) return nullptr;
    const std::string_view inside(quote + 1, at);
    if (has_escapes && !has_valid_escapes(inside)) return nullptr;
    return (all_bits & high_bits) == 0 || simdjson::validate_utf8(inside.data(), inside.size()) ? at + 1 : nullptr;
  }
  return nullptr;
}

const char* skip_number(const char* first, const char* end) {
  const char* at = first;
  for (Word others = 0; others == 0 && at < end; at += std::countr_zero(others) / 8) {
    const Word values = word_at(at) ^ (ones * '0');
    others = (values | (values + ones * (0x80 - 10))) & high_bits;
  }
  if (at > first && *first != '0' && (*at == ',' || *at == '}')) return at;
  while (at < end && (is_digit(*at) || std::string_view("+-.eE").find(*at) != std::string_view::npos)) ++at;
  return at < end && is_json_number({first, at}) ? at : nullptr;
}

const char* skip_word(const char* at, std::string_view word) {
  return std::memcmp(at, word.data(), word.size()) == 0 ? at + word.size() : nullptr;
}

const char* skip_scalar(const char* at, const char* end, JsonType& type) {
  switch (*at) {
    case '"':
      type = JsonType::string;
      return skip_string(at, end);
    case 'n':
      type = JsonType::null;
      return skip_word(at, "null");
    case 't':
    case 'f':
      type = JsonType::boolean;
      return *at == 't' ? skip_word(at, "true") : skip_word(at, "false");
    default:
      type = JsonType::number;
      return skip_number(at, end);
  }
}

}  // namespace

const JsonNode* JsonSkeleton::match(std::string_view text) {
  if (runs_.empty() || text.size() > max_text_bytes) return nullptr;
  const char* const end = text.data() + text.size();
  const char* at = text.data();
  const char* fixed = fixed_.data();
  for (Run& run : runs_) {
    if (end - at < static_cast<std::ptrdiff_t>(run.size) || !same_bytes(at, fixed, run.size)) return nullptr;
    run.start = at;
    at += run.size;
    fixed += run.size;
    if (run.node == 0) break;
    JsonNode& node = nodes_[run.node];
    const char* const after = skip_scalar(at, end, node.type);
    if (after == nullptr) return nullptr;
    node.name = {at - run.name_distance, node.name.size()};
    node.raw = {at, after};
    at = after;
  }
  if (at != end) return nullptr;
  const auto byte_at = [&](Place place) { return runs_[place.run].start + place.offset; };
  for (const Container& container : containers_) {
    JsonNode& node = nodes_[container.node];
    node.name = {byte_at(container.name), node.name.size()};
    node.raw = {byte_at(container.begin), byte_at(container.end)};
  }
  nodes_.front().raw = text;
  ++matches_;
  return nodes_.data();
}

void JsonSkeleton::offer(std::span<const JsonNode> nodes) {
  if (nodes.front().type != JsonType::object || nodes.front().raw.size() > max_text_bytes) return;
  if (matches_ >= paying_matches) offers_to_skip_ = last_skip_ = 0;
  if (offers_to_skip_ > 0) {
    --offers_to_skip_;
    return;
  }
  offers_to_skip_ = last_skip_;
  last_skip_ = std::min(2 * last_skip_ + 1, max_skipped_offers);
  learn(nodes);
}

void JsonSkeleton::learn(std::span<const JsonNode> nodes) {
  matches_ = 0;
  nodes_.assign(nodes.begin(), nodes.end());
  fixed_.clear();
  runs_.clear();
  containers_.clear();
  const std::string_view text = nodes.front().raw;
  const char* start = text.data();
  const auto add_run = [&](const char* end, std::uint32_t node, const char* name) {
    runs_.push_back({static_cast<std::uint32_t>(end - start), node, static_cast<std::uint32_t>(end - name), start});
    fixed_.append(start, end);
  };
  for (std::uint32_t i = 1; i < nodes.size(); ++i) {
    if (nodes[i].type >= JsonType::array) continue;
    add_run(nodes[i].raw.data(), i, nodes[i].name.data());
    start = nodes[i].raw.data() + nodes[i].raw.size();
  }
  add_run(text.data() + text.size(), 0, start);
  fixed_.append(sizeof(Word), '\0');
  for (std::uint32_t i = 1; i < nodes.size(); ++i) {
    const auto& [name, raw, span, type, name_has_escapes] = nodes[i];
    if (type >= JsonType::array)
      containers_.push_back({i, place_of(name.data()), place_of(raw.data()), place_of(raw.data() + raw.size())});
  }
}

JsonSkeleton::Place JsonSkeleton::place_of(const char* byte) const {
  const auto run = std::ranges::upper_bound(runs_, byte, {}, &Run::start) - 1;
  return {static_cast<std::uint32_t>(run - runs_.begin()), static_cast<std::uint32_t>(byte - run->start)};
}

}  // namespace detoast
