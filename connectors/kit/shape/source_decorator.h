#pragma once

#include "processor/model/source.h"

namespace detoast {

/// Passes every call on to another source, which must outlive it.
class SourceDecorator : public Source {
 public:
  explicit SourceDecorator(Source& inner) : inner_(inner) {}

  void claim() override { inner_.claim(); }
  Checkpoint rewind(const Resume& resume) override { return inner_.rewind(resume); }
  bool read(Batch& batch, std::chrono::milliseconds wait) override { return inner_.read(batch, wait); }
  std::vector<Note> mark(Position checkpoint) override { return inner_.mark(checkpoint); }
  void acknowledge(const Checkpoint& checkpoint) override { inner_.acknowledge(checkpoint); }
  void stop(const Item* failed) override { inner_.stop(failed); }
  void reload() override { inner_.reload(); }
  bool goes_on_after(const Error& error) override { return inner_.goes_on_after(error); }
  std::string locate(const Item& item) const override { return inner_.locate(item); }
  void report(SourceGauges& gauges) const override { inner_.report(gauges); }

 private:
  Source& inner_;
};

}  // namespace detoast
