#pragma once

#include <chrono>
#include <string>

namespace detoast {

/// Runs a user's command line with /bin/sh, and returns at most 64 KiB that it has printed. Its stderr is dropped,
/// since that may hold a secret. If it fails or takes too long, the error is ErrorKind::transient, and calls it
/// `title`.
std::string command_output(const std::string& command, const std::string& title, std::chrono::seconds patience);

}  // namespace detoast
