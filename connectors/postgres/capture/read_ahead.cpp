#include "connectors/postgres/capture/read_ahead.h"

#include <algorithm>
#include <utility>

#include "connectors/postgres/capture/pgoutput.h"

namespace detoast::postgres {

std::optional<ReplicationStream::Frame> ReadAhead::next(Arena& arena, std::chrono::milliseconds wait) {
  if (held_.empty()) {
    if (failure_) std::rethrow_exception(failure_);
    return stream_.next(arena, wait);
  }
  ReplicationStream::Frame frame = held_.front().frame;
  if (std::string& message = held_.front().message; message.size() >= large_value_bytes) {
    const auto kept = std::make_shared<std::string>(std::move(message));
    arena.keep(kept, (frame.message = *kept).size());
  } else {
    frame.message = arena.copy(message);
  }
  held_bytes_ -= sizeof(HeldFrame) + frame.message.size();
  held_.pop_front();
  return frame;
}

bool ReadAhead::hold_next(std::chrono::milliseconds wait) {
  try {
    std::optional<ReplicationStream::Frame> frame = stream_.next(scratch_, wait);
    if (!frame) return false;
    const std::string_view message = std::exchange(frame->message, {});
    held_.push_back({*frame, std::string(message)});
    held_bytes_ += sizeof(HeldFrame) + message.size();
    if (message.empty()) reached_ = std::max(reached_, frame->lsn);
    if (message.starts_with('C'))
      reached_ = std::max(reached_, std::get<pgoutput::Commit>(pgoutput::parse(message)).end_lsn);
  } catch (const Error&) {
    failure_ = std::current_exception();
  }
  scratch_.clear();
  return true;
}

bool ReadAhead::reach(Lsn lsn, std::chrono::milliseconds wait) {
  const auto deadline = std::chrono::steady_clock::now() + wait;
  for (std::chrono::milliseconds pause{}; reached_ < lsn && !is_full();) {
    if (hold_next(pause)) continue;
    if (std::chrono::steady_clock::now() >= deadline) break;
    stream_.ping();
    pause = std::clamp(2 * pause, std::chrono::milliseconds(1), std::chrono::milliseconds(20));
  }
  return reached_ >= lsn;
}

}  // namespace detoast::postgres
