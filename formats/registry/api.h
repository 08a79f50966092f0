#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <vector>

#include "formats/registry/http.h"

namespace detoast::registry {

struct SchemaId {
  /// Apicurio numbers each version of an artifact. What it calls a content id is the id of Confluent's API.
  enum class Numbering : std::uint8_t { confluent, apicurio_global, guid };

  Numbering numbering = Numbering::confluent;
  std::uint64_t number = 0;
  /// The first half of a GUID.
  std::uint64_t high = 0;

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
  /// Its metadata and rule set, as the members of a JSON object. They are a part of what its id stands for.
  std::string annotations;
  /// Starts its subjects, such as ":.orders:"; empty for the default context.
  std::string context;
  /// One of its rules encrypts fields.
  bool encrypts = false;
};

/// The name by which a schema refers to another, and the other's text.
using Reference = std::pair<std::string, std::string>;

/// Confluent's API, and Apicurio's own for its global ids. What concerns one schema is ErrorKind::input, and a refused
/// login or a wrong URL ErrorKind::usage.
class Api {
 public:
  Api(Access access, const StopFlag& stop);

  /// Each context numbers its schemas from one, so the `subject` tells which is meant.
  SchemaText fetch(SchemaId id, const std::string& subject);
  /// All that it refers to, directly or not, each after those that it needs.
  std::vector<Reference> fetch_references(const SchemaText& schema);
  /// Returns its id in Confluent's numbering. It is enough that the subject has it already, and with
  /// registers() false it must.
  std::uint64_t add(const std::string& bare_subject, const SchemaText& schema);
  bool registers() const { return registers_; }

 private:
  Response get(const std::string& path, const std::string& what);
  void follow(const SchemaText& referrer, std::vector<std::string>& seen, std::vector<Reference>& texts);

  std::string context_;
  bool registers_;
  Http http_;
  std::string confluent_path_;
  std::string apicurio_path_;
};

}  // namespace detoast::registry
