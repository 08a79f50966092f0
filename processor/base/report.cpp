#include "processor/base/report.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "processor/base/file.h"

namespace detoast {
namespace {

std::string printable(std::string_view text) {
  std::string shown;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    shown += byte < ' ' || byte == 0x7F ? fmt::format("\\x{:02x}", byte) : std::string(1, c);
  }
  return shown;
}

std::size_t width_of(std::string_view utf8) {
  return static_cast<std::size_t>(std::ranges::count_if(utf8, [](char c) { return (c & 0xC0) != 0x80; }));
}

}  // namespace

std::string format_table(std::vector<std::vector<std::string>> rows) {
  std::vector<std::size_t> widths;
  for (std::vector<std::string>& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], width_of(row[i] = printable(row[i])));
  }
  std::string text;
  for (const std::vector<std::string>& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) text.append(row[i]).append(widths[i] + 2 - width_of(row[i]), ' ');
    text.erase(text.find_last_not_of(' ') + 1) += '\n';
  }
  return text;
}

std::string size_text(std::uint64_t bytes) {
  for (const auto& [shift, unit] : {std::pair(40U, "TiB"), {30U, "GiB"}, {20U, "MiB"}, {10U, "KiB"}}) {
    if (bytes >> shift > 0)
      return fmt::format("{:.1f} {}", static_cast<double>(bytes) / static_cast<double>(1ULL << shift), unit);
  }
  return fmt::format("{} B", bytes);
}

void print(std::string_view text) { File::standard(STDOUT_FILENO, "stdout").write(text); }

}  // namespace detoast
