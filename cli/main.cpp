#include "cli/dispatch.h"

int main(int argc, char** argv) { return detoast::cli::run_program(argc, argv); }
