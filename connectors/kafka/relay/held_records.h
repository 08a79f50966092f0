#pragma once

#include <deque>
#include <memory>
#include <string>

#include "connectors/kafka/relay/input_record.h"
#include "processor/model/store.h"

namespace detoast::kafka {

/// Copies of a partition's records that have been read but must wait their turn, in order.
class HeldRecords {
 public:
  bool empty() const { return entries_.empty(); }
  std::size_t size() const { return entries_.size(); }
  std::size_t size_bytes() const { return size_bytes_; }
  InputRecord& operator[](std::size_t index) const { return entries_[index]->record; }

  /// Holds a new record behind the others, and takes its headers. Returns true if it is the delete of a key change that
  /// can hand its row over already, because nothing before it concerns that row or may change its columns.
  bool push_back(const Item& item);
  /// Holds the record that has just been applied in vain: a new one, or the one last taken.
  void push_front(const Item& item);
  /// The first record stays valid until the next is taken.
  void take_front();

 private:
  struct Entry {
    InputRecord record;
    std::string bytes;
    /// Its table and key; empty if it has none.
    std::string row;
    bool is_barrier = false;
  };

  static std::unique_ptr<Entry> copy(const Item& item);
  void count(const Entry& entry);

  std::deque<std::unique_ptr<Entry>> entries_;
  std::unique_ptr<Entry> taken_;
  std::size_t size_bytes_ = 0;
  /// How many entries concern each row.
  StringMap<std::size_t> rows_;
  std::size_t barriers_ = 0;
  /// The table and columns of the last row held.
  std::string columns_;
};

}  // namespace detoast::kafka
