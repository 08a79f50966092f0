#include "connectors/iceberg/sink/sorted_records.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <span>

#include "detoast/error.h"

namespace detoast::iceberg {
namespace {

using Record = SortedRecords::Record;

constexpr std::size_t block_bytes = std::size_t{32} << 10U;
constexpr std::size_t runs_merged_at_once = 64;

struct RecordHead {
  std::uint64_t number;
  std::uint32_t key_bytes, value_bytes;
};

void append_start(std::string& out, const Record& record) {
  const RecordHead head{record.number, static_cast<std::uint32_t>(record.key.size()),
                        static_cast<std::uint32_t>(record.value.size())};
  out.append(reinterpret_cast<const char*>(&head), sizeof head).append(record.key);
}

RecordHead head_at(const char* bytes) {
  RecordHead head{};
  std::memcpy(&head, bytes, sizeof head);
  return head;
}

Record record_at(const char* bytes) {
  const RecordHead head = head_at(bytes);
  return {{bytes + sizeof head, head.key_bytes}, head.number, {bytes + sizeof head + head.key_bytes, head.value_bytes}};
}

bool comes_before(const Record& one, const Record& other) {
  const int order = one.key.compare(other.key);
  return order != 0 ? order < 0 : one.number > other.number;
}

void read_at(const File& file, std::uint64_t offset, std::string& into) {
  for (std::size_t done = 0; done < into.size();) {
    const ssize_t got =
        pread(file.descriptor(), into.data() + done, into.size() - done, static_cast<off_t>(offset + done));
    if (got <= 0) file.fail("read");
    done += static_cast<std::size_t>(got);
  }
}

File unnamed_file(const std::filesystem::path& folder) {
  std::string name = folder / "rows-XXXXXX";
  const int descriptor = mkostemp(name.data(), O_CLOEXEC);
  File file = File::adopt(descriptor, "a file in " + folder.string());
  if (descriptor < 0) file.fail("create");
  unlink(name.c_str());
  return file;
}

}  // namespace

/// Goes through a run, or through a sorted stretch of the memory.
class SortedRecords::Cursor {
 public:
  Cursor(const char* memory, std::span<const std::uint32_t> starts, std::string_view from)
      : memory_(memory),
        starts_(std::ranges::partition_point(starts,
                                             [&](std::uint32_t start) { return record_at(memory + start).key < from; }),
                starts.end()) {}
  Cursor(const Run& run, std::string_view from) : run_(&run) {
    const auto mark = std::ranges::partition_point(run.marks, [&](const auto& one) { return one.first < from; });
    if (mark != run.marks.begin()) next_ = std::prev(mark)->second;
  }

  /// Moves to the first record, and then to each next. Its value is not read yet.
  bool advance() {
    if (run_ == nullptr) {
      if (starts_.empty()) return false;
      record = record_at(memory_ + starts_.front());
      starts_ = starts_.subspan(1);
      return true;
    }
    if (next_ == run_->size_bytes) return false;
    const RecordHead head = head_at(buffered(sizeof head));
    record = {{buffered(sizeof head + head.key_bytes) + sizeof head, head.key_bytes}, head.number, {}};
    value_at_ = next_ + sizeof head + head.key_bytes;
    next_ = value_at_ + head.value_bytes;
    return true;
  }

  /// A value that the block lacks goes to `scratch`, so that many cursors need not each hold a large one.
  const Record& with_value(std::string& scratch) {
    if (run_ == nullptr) return record;
    if (next_ <= block_at_ + block_.size()) {
      record.value = std::string_view(block_).substr(value_at_ - block_at_, next_ - value_at_);
    } else {
      scratch.resize(next_ - value_at_);
      read_at(run_->file, value_at_, scratch);
      record.value = scratch;
    }
    return record;
  }

  Record record{};

 private:
  const char* buffered(std::size_t size) {
    if (next_ + size > block_at_ + block_.size()) {
      block_.resize(std::min<std::uint64_t>(std::max(size, block_bytes), run_->size_bytes - next_));
      read_at(run_->file, block_at_ = next_, block_);
    }
    return block_.data() + (next_ - block_at_);
  }

  const char* memory_ = nullptr;
  std::span<const std::uint32_t> starts_;
  const Run* run_ = nullptr;
  std::string block_;
  std::uint64_t block_at_ = 0, value_at_ = 0, next_ = 0;
};

void SortedRecords::add(const Record& record) {
  const std::size_t size = sizeof(RecordHead) + record.key.size() + record.value.size();
  if (!starts_.empty() && memory_.size() + size + 2 * sizeof(std::uint32_t) * starts_.size() > memory_bytes_) spill();
  if (memory_.size() + size > block_bytes && memory_.capacity() < memory_bytes_) memory_.reserve(memory_bytes_);
  starts_.push_back(static_cast<std::uint32_t>(memory_.size()));
  append_start(memory_, record);
  memory_ += record.value;
  size_bytes_ += size;
}

// A few new records are sorted apart from the others, so that a visit after each costs little.
void SortedRecords::sort(bool all) {
  constexpr std::size_t max_apart = 512;
  const auto is_before = [&](std::uint32_t one, std::uint32_t other) {
    return comes_before(record_at(&memory_[one]), record_at(&memory_[other]));
  };
  const auto middle = starts_.begin() + static_cast<std::ptrdiff_t>(sorted_);
  if (!std::is_sorted(middle, starts_.end(), is_before)) std::sort(middle, starts_.end(), is_before);
  if (!all && starts_.size() - sorted_ < max_apart) return;
  if (sorted_ > 0) {
    std::vector<std::uint32_t> merged(starts_.size());
    std::merge(starts_.begin(), middle, middle, starts_.end(), merged.begin(), is_before);
    starts_ = std::move(merged);
  }
  sorted_ = starts_.size();
}

void SortedRecords::merge(std::size_t first_run, bool with_memory, std::string_view prefix,
                          const Visitor& visitor) const {
  std::vector<Cursor> cursors;
  for (const Run& run : std::span(runs_).subspan(first_run)) cursors.emplace_back(run, prefix);
  if (with_memory) {
    cursors.emplace_back(memory_.data(), std::span(starts_).first(sorted_), prefix);
    cursors.emplace_back(memory_.data(), std::span(starts_).subspan(sorted_), prefix);
  }
  std::vector<Cursor*> heap;
  for (Cursor& cursor : cursors) {
    bool has_more = cursor.advance();
    while (has_more && cursor.record.key < prefix) has_more = cursor.advance();
    if (has_more) heap.push_back(&cursor);
  }
  const auto is_later = [](const Cursor* one, const Cursor* other) { return comes_before(other->record, one->record); };
  std::ranges::make_heap(heap, is_later);
  for (std::string scratch; !heap.empty();) {
    std::ranges::pop_heap(heap, is_later);
    Cursor& first = *heap.back();
    heap.pop_back();
    bool has_more = true;
    while (has_more && (heap.empty() || !is_later(&first, heap.front()))) {
      if (!first.record.key.starts_with(prefix) || !visitor(first.with_value(scratch))) return;
      has_more = first.advance();
    }
    if (!has_more) continue;
    heap.push_back(&first);
    std::ranges::push_heap(heap, is_later);
  }
}

void SortedRecords::visit(std::string_view prefix, const Visitor& visitor) {
  sort(false);
  merge(0, true, prefix, visitor);
}

SortedRecords::Run SortedRecords::write_run(std::size_t first_run, bool with_memory) const {
  Run run{.file = unnamed_file(folder_), .level = with_memory ? 0 : runs_[first_run].level + 1};
  const std::size_t between_marks = (4 * block_bytes) << (3U * static_cast<unsigned>(run.level));
  std::string pending;
  merge(first_run, with_memory, {}, [&](const Record& record) {
    if (run.marks.empty() || run.size_bytes - run.marks.back().second >= between_marks)
      run.marks.emplace_back(record.key, run.size_bytes);
    run.size_bytes += sizeof(RecordHead) + record.key.size() + record.value.size();
    append_start(pending, record);
    const bool fits = pending.size() + record.value.size() < 4 * block_bytes;
    if (fits) {
      pending += record.value;
    } else {
      run.file.write(pending);
      run.file.write(record.value);
      pending.clear();
    }
    return true;
  });
  run.file.write(pending);
  return run;
}

void SortedRecords::spill() {
  sort(true);
  runs_.push_back(write_run(runs_.size(), true));
  memory_.clear();
  if (memory_.capacity() > 2 * memory_bytes_) memory_.shrink_to_fit();
  starts_.clear();
  sorted_ = 0;
  while (runs_.size() >= runs_merged_at_once && runs_[runs_.size() - runs_merged_at_once].level == runs_.back().level) {
    Run merged = write_run(runs_.size() - runs_merged_at_once, false);
    runs_.resize(runs_.size() - runs_merged_at_once);
    runs_.push_back(std::move(merged));
  }
}

}  // namespace detoast::iceberg
