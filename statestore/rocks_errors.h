#pragma once

#include <rocksdb/status.h>

#include <filesystem>

namespace detoast {

/// Throws for a status that is not ok: StoreUnavailable, unless it shows that the files in `folder` are damaged or
/// missing.
[[noreturn]] void throw_store_error(const rocksdb::Status& status, const std::filesystem::path& folder);

}  // namespace detoast
