#pragma once

// How a record's key or value names its schema.

#include <optional>
#include <string>
#include <string_view>

#include "formats/registry/registry.h"

namespace detoast::registry {

struct Framed {
  SchemaId id;
  std::string_view body;
  /// What follows the id in one of Confluent's headers: for Protobuf, the indexes of the message.
  std::optional<std::string_view> header_rest;
};

/// Reads the headers of a record, which must outlive it, and then its key and value.
class Framing {
 public:
  void see_header(std::string_view name, std::string_view bytes) {
    if (name.starts_with(apicurio_prefix)) see_apicurio_header(name.substr(apicurio_prefix.size()), bytes);
    if (name == "__key_schema_id") said_[0].confluent_header = bytes;
    if (name == "__value_schema_id") said_[1].confluent_header = bytes;
  }

  /// Nothing if it has no framing. Throws ErrorKind::input for a framing that is not read.
  std::optional<Framed> unwrap(Side side, std::string_view bytes) const;

 private:
  static constexpr std::string_view apicurio_prefix = "apicurio.";

  struct Said {
    std::optional<SchemaId> id;
    std::optional<std::string_view> confluent_header;
    bool is_avro_json = false;
  };

  void see_apicurio_header(std::string_view name, std::string_view bytes);

  std::array<Said, 2> said_;
};

/// Confluent's framing: a zero byte, and the id in four.
std::string confluent_prefix(std::uint32_t id);

}  // namespace detoast::registry
