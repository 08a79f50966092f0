//   change   operation(1) path [value]
//
// The text is edited in place, since a parser would lose how MySQL prints decimals and doubles.
#include "connectors/mysql/values/json_patch.h"

#include <charconv>
#include <utility>
#include <vector>

#include "connectors/mysql/binlog/wire.h"
#include "connectors/mysql/values/json_binary.h"
#include "formats/json/json_text.h"

namespace detoast::mysql {
namespace {

enum class Operation : std::uint8_t { replace, insert, remove };

[[noreturn]] void fail_to_patch() {
  throw Error(ErrorKind::failed, "a partial update of a JSON value does not fit the value that is known for its row",
              "The row has changed with no event. Run detoast state forget, and start again");
}

/// The index after the value or the name that starts at `at`.
std::size_t end_of(std::string_view json, std::size_t at) {
  for (int depth = 0; at < json.size(); ++at) {
    const char c = json[at];
    if (depth == 0 && (c == ',' || c == ':' || c == ']' || c == '}')) break;
    depth += c == '[' || c == '{' ? 1 : c == ']' || c == '}' ? -1 : 0;
    if (c != '"') continue;
    for (++at; at < json.size() && json[at] != '"';) at += json[at] == '\\' ? 2 : 1;
    if (depth == 0) return std::min(at + 1, json.size());
  }
  return std::min(at, json.size());
}

/// Takes the string at the start of a text.
std::string take_string(std::string_view& text) {
  const std::size_t end = end_of(text, 0);
  if (end < 2 || text[0] != '"' || !has_valid_escapes(text.substr(1, end - 2))) fail_to_patch();
  return unescaped(std::exchange(text, text.substr(end)).substr(1, end - 2));
}

struct Member {
  std::string name;
  /// Where its name, or else its value, starts.
  std::size_t start = 0;
  std::size_t value = 0, end = 0;
};

std::vector<Member> members_of(std::string_view json, const Member& container) {
  constexpr std::size_t separator_size = 2;
  std::vector<Member> members;
  for (std::size_t at = container.value + 1; at + 1 < container.end; at = members.back().end + separator_size) {
    Member& member = members.emplace_back(Member{.start = at, .value = at});
    if (std::string_view rest = json.substr(at); json[container.value] == '{') {
      member.name = take_string(rest);
      member.value = json.size() - rest.size() + separator_size;
    }
    member.end = end_of(json, member.value);
    if (member.end <= member.value || member.end >= container.end) fail_to_patch();
  }
  return members;
}

/// One step of a path.
struct Leg {
  static Leg take(std::string_view& path) {
    Leg leg{.is_name = path[0] == '.'};
    path.remove_prefix(1);
    if (leg.is_name && path.starts_with('"')) {
      leg.name = take_string(path);
      return leg;
    }
    std::string_view text = path.substr(0, path.find_first_of(leg.is_name ? ".[" : "]"));
    path.remove_prefix(std::min(text.size() + (leg.is_name ? 0 : 1), path.size()));
    leg.name = text;
    leg.is_from_end = text.starts_with("last");
    if (leg.is_from_end) text.remove_prefix(std::min(text.find_first_of("0123456789"), text.size()));
    std::from_chars(text.data(), text.data() + text.size(), leg.index);
    return leg;
  }

  /// The index of its member, or where that would go. MySQL orders names by their length first.
  std::size_t place_in(const std::vector<Member>& members) const {
    if (!is_name)
      return !is_from_end ? std::min(index, members.size()) : index < members.size() ? members.size() - 1 - index : 0;
    const auto is_before = [&](const Member& one) {
      return one.name.size() != name.size() ? one.name.size() < name.size() : one.name < name;
    };
    return static_cast<std::size_t>(std::ranges::find_if_not(members, is_before) - members.begin());
  }

  bool is_name = false;
  std::string name;
  bool is_from_end = false;
  std::size_t index = 0;
};

void insert(std::string& json, const Member& container, const std::vector<Member>& members, const Leg& leg,
            const std::string& value) {
  std::string text;
  if (leg.is_name) append_json_quoted(text, leg.name);
  text.append(leg.is_name ? ": " : "") += value;
  const std::size_t place = leg.place_in(members);
  if (place < members.size()) return void(json.insert(members[place].start, text + ", "));
  json.insert(container.end - 1, members.empty() ? text : ", " + text);
}

void apply(std::string& json, Operation operation, std::string_view path, const std::string& value) {
  if (!path.starts_with('$') || json.empty()) fail_to_patch();
  Member target{.end = json.size()};
  for (path.remove_prefix(1); !path.empty();) {
    const Leg leg = Leg::take(path);
    // Any other value counts as an array of itself.
    if (!leg.is_name && json[target.value] != '[' && leg.index == 0 &&
        !(path.empty() && operation != Operation::replace))
      continue;
    if (json[target.value] != (leg.is_name ? '{' : '[')) fail_to_patch();
    const std::vector<Member> members = members_of(json, target);
    const std::size_t place = leg.place_in(members);
    const bool exists = place < members.size() && (!leg.is_name || members[place].name == leg.name);
    if (path.empty() && operation == Operation::insert && !(exists && leg.is_name))
      return insert(json, target, members, leg, value);
    if (!exists) fail_to_patch();
    target = members[place];
    if (!path.empty() || operation != Operation::remove) continue;
    const bool is_last = place + 1 == members.size();
    const std::size_t start = is_last && place > 0 ? members[place - 1].end : target.start;
    return void(json.erase(start, (is_last ? target.end : members[place + 1].start) - start));
  }
  if (operation != Operation::replace) fail_to_patch();
  json.replace(target.value, target.end - target.value, value);
}

}  // namespace

std::string patched_json(std::string_view json, std::string_view changes) {
  std::string result(json);
  for (ByteReader reader = event_reader(changes); !reader.empty();) {
    const Operation operation{reader.u8()};
    const std::string_view path = reader.take(packed(reader));
    std::string value;
    if (operation != Operation::remove) append_json_text(value, reader.take(packed(reader)));
    apply(result, operation, path, value);
  }
  return result;
}

}  // namespace detoast::mysql
