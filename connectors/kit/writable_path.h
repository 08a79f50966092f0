#pragma once

#include <filesystem>
#include <string>

namespace detoast {

/// The path itself, or the nearest folder above it that exists.
std::filesystem::path nearest_existing(const std::string& given);
/// Throws ErrorKind::usage unless this user can write to the path, or create it.
void check_writable(const std::string& path);

}  // namespace detoast
