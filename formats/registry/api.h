#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <vector>

#include "formats/registry/http.h"

namespace detoast::registry {

struct SchemaId {
  /// Apicurio numbers each version of an artifact. What it calls a content id is the id of Confluent's API.
  enum class Numbering : std::uint8_t { confluent, apicurio_global };

  Numbering numbering = Numbering::confluent;
  std::uint64_t number = 0;

  auto operator<=>(const SchemaId&) const = default;
};

std::string to_string(SchemaId id);

enum class SchemaFormat : std::uint8_t { avro, json, protobuf };

/// A schema as a registry has it.
struct SchemaText {
  SchemaFormat format = SchemaFormat::avro;
  std::string text;
  /// The list of its references, as JSON; empty if it has none.
  std::string references;
};

/// The name by which a schema refers to another, and the other's text.
using Reference = std::pair<std::string, std::string>;

/// Confluent's API, and Apicurio's own for its global ids. What concerns one schema is ErrorKind::input, and a refused
/// login or a wrong URL ErrorKind::usage.
class Api {
 public:
  Api(Access access, const StopFlag& stop);

  SchemaText fetch(SchemaId id);
  /// All that it refers to, directly or not, each after those that it needs.
  std::vector<Reference> fetch_references(const SchemaText& schema);
  /// Returns its id in Confluent's numbering. It is enough that the subject has it already.
  std::uint64_t add(const std::string& subject, const SchemaText& schema);

 private:
  Response get(const std::string& path, const std::string& what);
  void follow(const std::string& references, std::vector<std::string>& seen, std::vector<Reference>& texts);

  Http http_;
  std::string confluent_path_;
  std::string apicurio_path_;
};

}  // namespace detoast::registry
