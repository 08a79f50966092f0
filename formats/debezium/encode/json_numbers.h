#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <string>

namespace detoast {

template <class Integer>
void append_number(std::string& out, Integer value) {
  const fmt::format_int digits(value);
  out.append(digits.data(), digits.size());
}

/// The members ts_us and ts_ns, with a comma before each.
inline void append_fine_times(std::string& out, std::int64_t time_ns) {
  append_number(out.append(R"(,"ts_us":)"), time_ns / 1000);
  append_number(out.append(R"(,"ts_ns":)"), time_ns);
}

}  // namespace detoast
