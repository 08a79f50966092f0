#pragma once

#include <memory>

#include "connectors/kit/options/arguments.h"
#include "formats/registry/registry.h"

namespace detoast {

/// `own`, followed by the options of a schema registry.
std::vector<Option> with_registry_options(std::vector<Option> own);

/// Null without --schema-registry. A `connector`'s login and headers count where the options give none.
std::unique_ptr<registry::Registry> open_registry(const Arguments& arguments, const StopFlag& stop,
                                                  const registry::Access& connector = {});

}  // namespace detoast
