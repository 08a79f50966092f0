#include "connectors/kit/options/registry_options.h"

#include <fmt/core.h>

namespace detoast {

std::vector<Option> with_registry_options(std::vector<Option> own) {
  own.insert(own.end(), {{"schema-registry", "URL", "the registry of Avro or Protobuf schemas, with Confluent's API"},
                         {"schema-registry-login", "FILE", "holds USER:PASSWORD or Bearer TOKEN"},
                         {"schema-registry-ca", "FILE", "the certificates to trust for it, as PEM"},
                         {"schema-registry-cert", "FILE", "a client certificate and its key, as PEM"},
                         {"schema-registry-header", "NAME=VALUE", "an HTTP header to send to it", nullptr,
                          Option::Count::repeated},
                         {"schema-registry-context", "NAME", "the context that has the subjects"},
                         {"no-register", nullptr, "only look schemas up, and register none"}});
  return own;
}

std::unique_ptr<registry::Registry> open_registry(const Arguments& arguments, const StopFlag& stop,
                                                  const registry::Access& connector) {
  if (arguments.has("schema-registry")) {
    registry::Access access{.url = arguments.text("schema-registry"),
                            .login_file = arguments.text("schema-registry-login"),
                            .ca_file = arguments.text("schema-registry-ca"),
                            .certificate_file = arguments.text("schema-registry-cert"),
                            .login = connector.login,
                            .headers = arguments.has("schema-registry-header")
                                           ? arguments.texts("schema-registry-header")
                                           : connector.headers,
                            .context = arguments.text("schema-registry-context"),
                            .registers = connector.registers && !arguments.has("no-register")};
    return std::make_unique<registry::Registry>(std::move(access), stop);
  }
  for (const Option& option : with_registry_options({})) {
    if (arguments.has(option.name))
      throw Error(ErrorKind::usage, fmt::format("--{} needs --schema-registry", option.name));
  }
  return nullptr;
}

}  // namespace detoast
