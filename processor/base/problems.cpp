#include "processor/base/problems.h"

#include <algorithm>
#include <ctime>
#include <mutex>
#include <utility>

#include "processor/base/log.h"

namespace detoast::problems {
namespace {

// A relay can meet any number of tables.
constexpr std::size_t max_listed = 10'000;

struct ProblemList {
  struct Entry {
    /// All that have been warned of, the newest last.
    std::vector<std::string> texts;
    std::int64_t since_s = std::time(nullptr);
  };

  std::mutex mutex;
  /// By table and code.
  std::map<std::pair<std::string, std::string>, Entry> entries;
  std::map<std::string, std::uint64_t> counts;
};

ProblemList& the_list() {
  static ProblemList list;
  return list;
}

}  // namespace

void report(const char* code, std::string_view table, std::string text) {
  ProblemList& list = the_list();
  const std::lock_guard lock(list.mutex);
  if (list.entries.size() >= max_listed) list.entries.erase(list.entries.begin());
  std::vector<std::string>& texts = list.entries[{std::string(table), code}].texts;
  if (std::erase(texts, text) == 0) {
    log::warn(text, {code, table});
    ++list.counts[code];
  }
  texts.push_back(std::move(text));
}

void resolve(const char* code, std::string_view table) {
  const std::lock_guard lock(the_list().mutex);
  the_list().entries.erase({std::string(table), code});
}

std::vector<Problem> open() {
  const std::lock_guard lock(the_list().mutex);
  std::vector<Problem> all;
  for (const auto& [names, entry] : the_list().entries)
    all.push_back({names.first, names.second, entry.texts.back(), entry.since_s});
  return all;
}

std::uint64_t count(const char* code) {
  const std::lock_guard lock(the_list().mutex);
  return the_list().counts[code];
}

}  // namespace detoast::problems
