#include "formats/connect/inferred_schema.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "formats/json/json_text.h"

namespace detoast {
namespace {

using Is = ConnectSchema::Kind;

/// A null has the kind `bytes`.
struct JsonTree {
  Is kind = Is::bytes;
  std::string name;
  /// Of a scalar.
  std::string json;
  std::vector<JsonTree> parts;
};

/// Unlike the library's own tree, it keeps every digit of a number.
class TreeBuilder final : public nlohmann::json::json_sax_t {
 public:
  bool null() override { return add(Is::bytes, "null"); }
  bool boolean(bool value) override { return add(Is::boolean, value ? "true" : "false"); }
  bool number_integer(number_integer_t value) override {
    return add(std::in_range<std::int32_t>(value) ? Is::int32 : Is::int64, std::to_string(value));
  }
  bool number_unsigned(number_unsigned_t value) override {
    if (std::in_range<std::int64_t>(value)) return number_integer(static_cast<std::int64_t>(value));
    return add(Is::float64, std::to_string(value));
  }
  bool number_float(number_float_t /*value*/, const string_t& digits) override { return add(Is::float64, digits); }
  bool string(string_t& text) override { return add(Is::string, json_string(text)); }
  bool binary(binary_t& /*bytes*/) override { return false; }
  bool start_object(std::size_t /*size*/) override { return open(Is::structure); }
  bool start_array(std::size_t /*size*/) override { return open(Is::array); }
  bool end_object() override { return close(); }
  bool end_array() override { return close(); }
  bool key(string_t& name) override {
    name_ = std::move(name);
    return true;
  }
  bool parse_error(std::size_t /*at*/, const std::string& /*token*/,
                   const nlohmann::json::exception& /*error*/) override {
    return false;
  }

  const JsonTree& root() const { return open_.front().parts.at(0); }

 private:
  bool add(Is kind, std::string json) {
    open_.back().parts.push_back({kind, std::exchange(name_, {}), std::move(json)});
    return true;
  }
  bool open(Is kind) {
    open_.push_back({kind, std::exchange(name_, {})});
    return open_.size() <= Inference::max_depth;
  }
  bool close() {
    JsonTree done = std::move(open_.back());
    open_.pop_back();
    open_.back().parts.push_back(std::move(done));
    return true;
  }

  std::vector<JsonTree> open_{1};
  std::string name_;
};

/// Of several members with one name, the last counts, in the place of the first.
std::unordered_map<std::string_view, const JsonTree*> members_of(const JsonTree& object) {
  std::unordered_map<std::string_view, const JsonTree*> members;
  for (const JsonTree& member : object.parts) members[member.name] = &member;
  return members;
}

class SchemaFinder {
 public:
  explicit SchemaFinder(const Inference& rules) : rules_(rules) {}

  /// Nothing for a value without a type.
  std::optional<ConnectSchema> schema_of(const JsonTree& tree, const std::string& name) {
    if (tree.kind == Is::bytes && !rules_.keeps_nulls) return std::nullopt;
    if (tree.kind == Is::array) return array_schema(tree, name);
    ConnectSchema schema{.kind = tree.kind, .name = tree.kind == Is::structure ? name : "", .is_optional = true};
    auto members = members_of(tree);
    for (const JsonTree& first : tree.parts) {
      const JsonTree* const member = std::exchange(members[first.name], nullptr);
      if (member == nullptr) continue;
      std::optional<ConnectSchema> field = schema_of(*member, name.empty() ? first.name : name + '.' + first.name);
      if (field) schema.parts.emplace_back(std::move(*field)).field = first.name;
    }
    return schema;
  }

  bool has_conflict() const { return has_conflict_; }

 private:
  // The items of an empty array are marked, so that they give way to any other type.
  static constexpr int of_empty_array = -1;

  std::optional<ConnectSchema> array_schema(const JsonTree& tree, const std::string& name) {
    if (tree.parts.empty() && !rules_.keeps_empty_arrays) return std::nullopt;
    std::optional<ConnectSchema> item;
    if (tree.parts.empty()) item = {.version = of_empty_array, .is_optional = true};
    for (const JsonTree& element : tree.parts) {
      std::optional<ConnectSchema> own = schema_of(element, element.kind == Is::structure ? name : "");
      if (own && item)
        merge(*item, std::move(*own));
      else if (own)
        item = std::move(own);
    }
    has_conflict_ |= !item;
    return ConnectSchema{.kind = Is::array, .parts = {item.value_or(ConnectSchema{})}, .is_optional = true};
  }

  void merge(ConnectSchema& into, ConnectSchema other) {
    if (other.kind == Is::bytes || other.version == of_empty_array) return;
    if (into.kind == Is::bytes || into.version == of_empty_array) return void(into = std::move(other));
    has_conflict_ |= into.kind != other.kind;
    if (has_conflict_) return;
    std::unordered_map<std::string, std::size_t> places;
    for (std::size_t i = 0; i < into.parts.size(); ++i) places[into.parts[i].field.value_or("")] = i;
    for (ConnectSchema& part : other.parts) {
      const auto place = places.find(part.field.value_or(""));
      place == places.end() ? into.parts.push_back(std::move(part)) : merge(into.parts[place->second], std::move(part));
    }
  }

  const Inference& rules_;
  bool has_conflict_ = false;
};

void clear_marks(ConnectSchema& schema) {
  schema.version = 0;
  std::ranges::for_each(schema.parts, clear_marks);
}

/// Returns false once `out` is longer than `max_bytes`.
bool append_tree(std::string& out, const JsonTree& tree, const ConnectSchema& schema, std::size_t max_bytes) {
  if (tree.kind != Is::array && tree.kind != Is::structure) {
    out += tree.json;
    return true;
  }
  // Only an empty array, which has no type, can differ from its schema.
  if (tree.kind != schema.kind) return false;
  const bool is_array = tree.kind == Is::array;
  const auto members = is_array ? decltype(members_of(tree)){} : members_of(tree);
  out += is_array ? '[' : '{';
  for (std::size_t i = 0; i < (is_array ? tree.parts.size() : schema.parts.size()); ++i) {
    if (i > 0) out += ',';
    const ConnectSchema& type = schema.parts[is_array ? 0 : i];
    if (!is_array) out.append(json_string(type.field.value_or(""))) += ':';
    const auto member = members.find(type.field.value_or(""));
    const JsonTree* const part = is_array ? &tree.parts[i] : member == members.end() ? nullptr : member->second;
    if (part == nullptr) out += "null";
    if ((part != nullptr && !append_tree(out, *part, type, max_bytes)) || out.size() > max_bytes) return false;
  }
  out += is_array ? ']' : '}';
  return true;
}

}  // namespace

std::optional<InferredValue> infer_value(std::string_view json, const std::string& name, const Inference& rules) {
  TreeBuilder builder;
  if (!(json.starts_with('{') || json.starts_with('[')) || !nlohmann::json::sax_parse(json, &builder))
    return std::nullopt;
  SchemaFinder finder(rules);
  std::optional<ConnectSchema> schema = finder.schema_of(builder.root(), name);
  if (!schema || finder.has_conflict()) return std::nullopt;
  clear_marks(*schema);
  InferredValue value{std::move(*schema)};
  // Each element of an array gets the fields of all others, which can square its size.
  const std::size_t max_bytes = 16 * json.size() + (std::size_t{1} << 20U);
  if (!append_tree(value.json, builder.root(), value.schema, max_bytes)) return std::nullopt;
  return value;
}

}  // namespace detoast
