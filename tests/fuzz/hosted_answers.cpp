// The input is read as a token server's answer, as a header with a schema's id, and as a configuration value.

#include "cli/substitution.h"
#include "connectors/kafka/client/tokens.h"
#include "formats/registry/framing.h"
#include "tests/fuzz/fuzz.h"

void detoast::fuzz(std::string_view input) {
  if (const std::optional<kafka::Token> token = kafka::Token::parse(input))
    require(token->expires_at >= token->got_at && token->value.find_first_of(" \r\n\1") == std::string::npos);
  // It must not open the machine's files.
  if (input.find("file:") == std::string_view::npos) {
    const std::string value = cli::substituted(input, "the value");
    require(input.find("${") != std::string_view::npos || value == input);
  }
  registry::Framing framing;
  framing.see_header("__value_schema_id", input);
  require(framing.unwrap(registry::Side::value, "body").value_or(registry::Framed()).body == "body");
}
