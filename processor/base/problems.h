#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

/// What is wrong with a table while the pipeline goes on. Like the log, the list belongs to the process, and any thread
/// may use it.
namespace detoast::problems {

struct Problem {
  std::string table;
  /// One of codes.h.
  std::string code;
  /// The cause, then the fix.
  std::string text;
  /// In seconds since 1970.
  std::int64_t since_s = 0;
};

/// Lists it in place of the table's earlier problem with that code, and warns of it unless it is listed already.
void report(const char* code, std::string_view table, std::string text);
void resolve(const char* code, std::string_view table);

/// By table.
std::vector<Problem> open();
/// How often a problem with this code has been warned of.
std::uint64_t count(const char* code);

}  // namespace detoast::problems
