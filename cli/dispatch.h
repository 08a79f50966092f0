#pragma once

namespace detoast::cli {

/// Runs the command that the arguments name, prints any error, and returns the exit code.
int run_program(int argc, char** argv);

}  // namespace detoast::cli
