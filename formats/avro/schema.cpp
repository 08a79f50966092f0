#include "formats/avro/schema.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>
#include <xxhash.h>

#include <algorithm>
#include <map>

#include "detoast/error.h"
#include "processor/base/bytes.h"

namespace detoast::avro {
namespace {

using Json = nlohmann::json;

[[noreturn]] void refuse_schema(const std::string& why) { throw Error(ErrorKind::input, why); }
[[noreturn]] void refuse_depth() { refuse_schema(fmt::format("it is nested more than {} deep", max_depth)); }

std::string_view space_of(std::string_view full_name) {
  const std::size_t dot = full_name.rfind('.');
  return dot == std::string_view::npos ? "" : full_name.substr(0, dot);
}

std::string qualify(const std::string& name, std::string_view space) {
  return space.empty() || name.find('.') != std::string::npos ? name : fmt::format("{}.{}", space, name);
}

/// What says how a value is meant, beyond its bytes.
void put_meaning(std::string& out, const Json& type) {
  const auto put = [&](const Json& object, const char* name) {
    const auto found = object.find(name);
    if (found != object.end() && found->is_primitive()) put_text(out, name + found->dump());
  };
  for (const char* name : {"logicalType", "scale", "connect.name"}) put(type, name);
  if (const auto parameters = type.find("connect.parameters"); parameters != type.end()) put(*parameters, "scale");
}

class Parser {
 public:
  explicit Parser(std::deque<Node>& nodes) : nodes_(nodes) {}

  const Node* parse(const Json& type, std::string_view space, int depth) {
    if (depth > max_depth) refuse_depth();
    if (type.is_array()) return parse_union(type, space, depth);
    const Json& kind = type.is_object() ? type.at("type") : type;
    if (!kind.is_string()) return type.is_object() ? parse(kind, space, depth + 1) : invalid();
    static const std::map<std::string, Kind> kinds{
        {"null", Kind::null},        {"boolean", Kind::boolean}, {"int", Kind::int32},     {"long", Kind::int64},
        {"float", Kind::float32},    {"double", Kind::float64},  {"bytes", Kind::bytes},   {"string", Kind::string},
        {"array", Kind::array},      {"map", Kind::map},         {"record", Kind::record}, {"error", Kind::record},
        {"enum", Kind::enumeration}, {"fixed", Kind::fixed}};
    const auto found = kinds.find(kind.get<std::string>());
    if (found == kinds.end()) return find_named(kind.get<std::string>(), space);
    Node node{found->second};
    if (node.kind == Kind::array || node.kind == Kind::map) {
      node.parts.push_back(parse(type.at(node.kind == Kind::array ? "items" : "values"), space, depth + 1));
    }
    const bool is_named = node.kind == Kind::record || node.kind == Kind::enumeration || node.kind == Kind::fixed;
    return is_named ? parse_named(std::move(node), type, space, depth) : add(std::move(node), type);
  }

 private:
  [[noreturn]] static const Node* invalid() { refuse_schema("it is not a valid Avro schema"); }

  const Node* find_named(const std::string& name, std::string_view space) const {
    auto found = named_.find(qualify(name, space));
    if (found == named_.end()) found = named_.find(name);
    if (found == named_.end()) refuse_schema(fmt::format("it uses the type {:.200}, which it does not define", name));
    if (found->second == nullptr) refuse_schema(fmt::format("it is recursive: {:.200} contains itself", name));
    return found->second;
  }

  const Node* parse_union(const Json& branches, std::string_view space, int depth) {
    Node node{Kind::choice};
    for (const Json& branch : branches) node.parts.push_back(parse(branch, space, depth + 1));
    return add(std::move(node), {});
  }

  const Node* parse_named(Node node, const Json& type, std::string_view space, int depth) {
    const auto own_space = type.find("namespace");
    const bool has_space = own_space != type.end() && own_space->is_string();
    const std::string name =
        qualify(type.at("name").get<std::string>(), has_space ? own_space->get<std::string>() : std::string(space));
    named_[name] = nullptr;
    if (node.kind == Kind::enumeration) type.at("symbols").get_to(node.names);
    if (node.kind == Kind::fixed) {
      if (!type.at("size").is_number_unsigned()) invalid();
      type.at("size").get_to(node.fixed_bytes);
    }
    if (node.kind == Kind::record) {
      for (const Json& field : type.at("fields").get_ref<const Json::array_t&>()) {
        node.names.push_back(field.at("name").get<std::string>());
        node.parts.push_back(parse(field.at("type"), space_of(name), depth + 1));
        if (!node.parts.back()->is_empty) node.filled_parts.push_back(node.parts.back());
      }
    }
    return named_[name] = add(std::move(node), type);
  }

  const Node* add(Node node, const Json& type) {
    node.is_empty = node.kind == Kind::null || (node.kind == Kind::record && node.filled_parts.empty()) ||
                    (node.kind == Kind::fixed && node.fixed_bytes == 0);
    std::string facts{static_cast<char>(node.kind)};
    put_varint(facts, node.fixed_bytes);
    put_texts(facts, node.names);
    for (const Node* part : node.parts) {
      put_u64(facts, part->signature);
      node.depth = std::max(node.depth, part->depth + 1);
    }
    // A named type can be used deeper than where it was defined.
    if (node.depth > max_depth) refuse_depth();
    put_meaning(facts, type);
    if (const auto name = type.find("connect.name"); name != type.end() && name->is_string())
      name->get_to(node.connect_name);
    if (const auto parameters = type.find("connect.parameters"); parameters != type.end()) {
      node.mask = SchemaMask::of(*parameters);
      for (const auto& [name, text] : parameters->items()) {
        if (text.is_string()) node.connect_parameters.emplace_back(name, text.get<std::string>());
      }
    }
    if (type.contains("connect.type") && type.at("connect.type") == "int16") node.connect_name = "int16";
    node.signature = XXH3_64bits(facts.data(), facts.size());
    return &nodes_.emplace_back(std::move(node));
  }

  std::deque<Node>& nodes_;
  /// Null while it is being parsed.
  std::map<std::string, const Node*> named_;
};

}  // namespace

Nullable::Nullable(const Node& node) : value(&node) {
  if (node.kind != Kind::choice || node.parts.size() != 2) return;
  for (const int branch : {0, 1}) {
    if (node.parts[static_cast<std::size_t>(branch)]->kind != Kind::null) continue;
    null_branch = branch;
    value = node.parts[static_cast<std::size_t>(value_branch())];
  }
}

Schema::Schema(std::string_view json, std::span<const std::string> references) {
  Parser parser(nodes_);
  try {
    for (const std::string& reference : references) parser.parse(Json::parse(reference), {}, 1);
    root_ = parser.parse(Json::parse(json), {}, 1);
  } catch (const Json::exception&) {
    refuse_schema("it is not a valid Avro schema");
  }
}

}  // namespace detoast::avro
