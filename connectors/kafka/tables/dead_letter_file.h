#pragma once

#include "connectors/kit/lines/line_output.h"
#include "processor/model/sink.h"

namespace detoast::kafka {

/// Writes a topic's records as the lines of `kcat -J`, with the values that were filled in and the reason in a header.
class DeadLetterFile final : public Sink {
 public:
  explicit DeadLetterFile(LineOutput output);

  void write(const Item& item) override { dead_letter(item, {}); }
  void dead_letter(const Item& item, std::string_view reason) override;
  void reopen() override { output_.reopen(); }
  bool commit(const Commit& commit) override;

 private:
  LineOutput output_;
};

}  // namespace detoast::kafka
