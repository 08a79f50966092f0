#include "connectors/kit/options/offload_options.h"

#include "detoast/error.h"

namespace detoast {

std::unique_ptr<Offloader> open_offloader(const Arguments& arguments, const StopFlag& stop) {
  if (!arguments.has("offload")) {
    if (arguments.is_given("offload-above")) throw Error(ErrorKind::usage, "--offload-above needs --offload");
    return nullptr;
  }
  const std::size_t above_bytes =
      arguments.has("offload-above") ? arguments.size_bytes("offload-above", 1024, std::size_t{1} << 30U) : 0;
  return std::make_unique<Offloader>(open_object_store(arguments.text("offload"), stop), above_bytes);
}

}  // namespace detoast
