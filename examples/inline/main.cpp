// Puts detoast between a reader and a sink of your own. Here the reader is a list, and the sink is stdout.
//
//   detoast_inline_example STATE_FOLDER [COUNT]
//
// It handles COUNT changes, or all, and goes on from there when it is run again.

#include <detoast/enricher.h>

#include <iostream>
#include <string>
#include <vector>

namespace {

using detoast::Change;

std::vector<Change> source_log() {
  const std::string manual(5000, 'm');
  const detoast::Withheld withheld;
  return {
      {Change::Kind::insert, "public.products", {"1"}, {}, {{"id", "1"}, {"stock", "10"}, {"manual", manual}}},
      {Change::Kind::update, "public.products", {"1"}, {}, {{"id", "1"}, {"stock", "9"}, {"manual", withheld}}},
      {Change::Kind::update, "public.products", {"2"}, {"1"}, {{"id", "2"}, {"stock", "9"}, {"manual", withheld}}},
      {Change::Kind::update, "public.products", {"7"}, {}, {{"id", "7"}, {"stock", "3"}, {"manual", withheld}}},
  };
}

void write_to_sink(const Change& change) {
  std::cout << change.table;
  for (const detoast::Field& field : change.row) {
    std::cout << ' ' << field.name << '=';
    if (const auto* bytes = std::get_if<std::string>(&field.value)) {
      std::cout << (bytes->size() > 20 ? "(" + std::to_string(bytes->size()) + " bytes)" : *bytes);
    } else {
      // A real sink leaves a column that is still withheld out of its UPDATE.
      std::cout << (std::holds_alternative<detoast::Null>(field.value) ? "NULL" : "(unknown)");
    }
  }
  std::cout << '\n';
}

void run(const char* state_folder, std::size_t count) {
  detoast::Enricher enricher({.state_folder = state_folder, .pipeline = "example"});
  std::vector<Change> log = source_log();
  std::size_t next = enricher.position().empty() ? 0 : std::stoul(enricher.position());
  for (; next < log.size() && count > 0; ++next, --count) {
    enricher.apply(log[next]);
    write_to_sink(log[next]);
  }
  // The order matters: first the sink, then the state. Only then may the source be acknowledged.
  if (std::cout.flush()) enricher.commit(std::to_string(next));
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 2) {
    std::cerr << "usage: detoast_inline_example STATE_FOLDER [COUNT]\n";
    return 2;
  }
  try {
    run(argv[1], argc > 2 ? std::stoul(argv[2]) : std::string::npos);
    return 0;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
