#include "connectors/mysql/binlog/gtids.h"

#include <algorithm>
#include <charconv>

#include "formats/debezium/config/java_regex.h"
#include "processor/base/bytes.h"

namespace detoast::mysql {
namespace {

constexpr std::size_t uuid_size = 36;
constexpr std::size_t max_tag_size = 32;

bool is_mariadb_origin(std::string_view origin) { return origin.size() < uuid_size; }

std::optional<std::uint64_t> whole_number(std::string_view text) {
  std::uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc{} && end == text.data() + text.size() ? std::optional(number) : std::nullopt;
}

/// Empty if it is no UUID.
std::string uuid_bytes(std::string text) {
  std::erase(text, '-');
  std::string bytes;
  return decode_hex(text, bytes) && bytes.size() == 16 ? bytes : "";
}

}  // namespace

std::string uuid_text(std::string_view bytes) {
  std::string text;
  append_hex(text, bytes);
  for (const std::size_t at : {20, 16, 12, 8}) text.insert(at, 1, '-');
  return text;
}

std::string Gtid::text() const {
  return origin.empty() ? "" : origin + (is_mariadb_origin(origin) ? '-' : ':') + std::to_string(number);
}

std::optional<GtidSet> GtidSet::parse(std::string_view text) {
  std::string plain(text);
  std::ranges::transform(plain, plain.begin(), [](unsigned char c) { return static_cast<char>(std::tolower(c)); });
  GtidSet set;
  const auto add = [&](const std::string& item) { return set.add_item(item); };
  return std::ranges::all_of(split_setting(plain), add) ? std::optional(set) : std::nullopt;
}

bool GtidSet::add_item(std::string_view item) {
  const std::vector<std::string> parts = split_setting(item, item.find(':') == std::string_view::npos ? '-' : ':');
  if (item.find(':') == std::string_view::npos) {
    if (parts.size() != 3 ||
        !std::ranges::all_of(parts, [](const auto& part) { return whole_number(part).has_value(); }))
      return false;
    const Gtid last{parts[0] + '-' + parts[1], whole_number(parts[2]).value()};
    if (is_mariadb_origin(last.origin)) add(last);
    return is_mariadb_origin(last.origin);
  }
  if (parts.size() < 2 || uuid_bytes(parts[0]).empty()) return false;
  const std::string uuid = uuid_text(uuid_bytes(parts[0]));
  std::string origin = uuid;
  for (std::size_t i = 1; i < parts.size(); ++i) {
    const std::string_view part = parts[i];
    if (std::isdigit(static_cast<unsigned char>(part[0])) == 0) {
      const bool is_tag = part.find_first_not_of("abcdefghijklmnopqrstuvwxyz_0123456789") == std::string_view::npos;
      if (!is_tag || part.size() > max_tag_size) return false;
      origin = uuid + ':' + parts[i];
      continue;
    }
    const std::size_t dash = part.find('-');
    const auto first = whole_number(part.substr(0, dash));
    const auto last = dash == std::string_view::npos ? first : whole_number(part.substr(dash + 1));
    if (!first || !last || *first > *last || *last >= INT64_MAX) return false;
    add_range(ranges_[origin], *first, *last);
  }
  return true;
}

std::string GtidSet::text() const {
  std::string text;
  for (const auto& [origin, ranges] : ranges_) {
    text.append(text.empty() ? "" : ",") += origin;
    for (const auto& [first, last] : ranges)
      text += ':' + std::to_string(first) + (last > first ? '-' + std::to_string(last) : "");
  }
  for (const auto& [domain, last] : domains_)
    text.append(text.empty() ? "" : ",") += Gtid{last.origin, last.number}.text();
  return text;
}

// Only a set with tags has the newer form, which servers before 8.3 do not read.
std::string GtidSet::encoded() const {
  const bool has_tags = std::ranges::any_of(ranges_, [](const auto& entry) { return entry.first.size() > uuid_size; });
  const std::uint64_t count = ranges_.size();
  std::string out;
  put_little_endian(out, has_tags ? std::uint64_t{1} << 56U | count << 8U | 1U : count);
  for (const auto& [origin, ranges] : ranges_) {
    out += uuid_bytes(origin.substr(0, uuid_size));
    const std::string tag = origin.substr(std::min(origin.size(), uuid_size + 1));
    if (has_tags) out.append(1, static_cast<char>(2 * tag.size())) += tag;
    put_little_endian(out, std::uint64_t{ranges.size()});
    for (const auto& [first, last] : ranges) {
      put_little_endian(out, first);
      put_little_endian(out, last + 1);
    }
  }
  return out;
}

void GtidSet::add_range(Ranges& ranges, std::uint64_t first, std::uint64_t last) {
  auto range = ranges.upper_bound(first);
  if (range != ranges.begin() && std::prev(range)->second + 1 >= first) {
    --range;
  } else {
    range = ranges.emplace_hint(range, first, last);
  }
  range->second = std::max(range->second, last);
  for (auto next = std::next(range); next != ranges.end() && next->first <= range->second + 1;
       next = ranges.erase(next))
    range->second = std::max(range->second, next->second);
}

void GtidSet::add(const Gtid& gtid) {
  if (!is_mariadb_origin(gtid.origin)) return add_range(ranges_[gtid.origin], gtid.number, gtid.number);
  domains_[gtid.origin.substr(0, gtid.origin.find('-'))] = {gtid.origin, gtid.number};
}

bool GtidSet::contains(const GtidSet& other) const {
  const auto has_ranges = [&](const auto& entry) {
    const auto ours = ranges_.find(entry.first);
    return ours != ranges_.end() && std::ranges::all_of(entry.second, [&](const auto& range) {
             const auto above = ours->second.upper_bound(range.first);
             return above != ours->second.begin() && std::prev(above)->second >= range.second;
           });
  };
  const auto has_domain = [&](const auto& entry) {
    const auto ours = domains_.find(entry.first);
    return ours != domains_.end() && ours->second.number >= entry.second.number;
  };
  return std::ranges::all_of(other.ranges_, has_ranges) && std::ranges::all_of(other.domains_, has_domain);
}

}  // namespace detoast::mysql
