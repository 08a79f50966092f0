#pragma once

#include <string>

#include "connectors/kit/options/arguments.h"
#include "processor/model/record.h"

namespace detoast::redis {

/// Which stream a record goes to, and which fields its entry has.
class Streams {
 public:
  Streams(const Arguments& arguments, bool is_for_eventuate);

  /// It lives until the next call. Throws ErrorKind::input if the record asks for a partition that there is not.
  const std::string& name_of(const Record& record);
  std::string name_of(std::string_view topic, std::size_t partition) const;
  std::size_t partitions() const { return partitions_; }
  /// Appends the record's XADD.
  void append_entry(std::string& out, const std::string& stream, const Record& record) const;

 private:
  bool is_for_eventuate_;
  /// Streams have their number after their name.
  bool is_numbered_;
  std::size_t partitions_;
  /// Empty for no cap.
  std::string max_length_;
  std::string name_;
};

}  // namespace detoast::redis
