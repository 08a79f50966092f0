#include "connectors/mysql/binlog/transactions.h"

#include <fmt/core.h>

#include <algorithm>

#include "connectors/mysql/binlog/statements.h"
#include "connectors/mysql/binlog/table_map.h"

namespace detoast::mysql {
namespace {

// The caller must get its turn while a transaction of many gigabytes comes.
constexpr std::size_t events_in_a_turn = 4096;

bool skip_prefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

std::string savepoint_name(std::string_view text) {
  std::string name = SqlTokens(text, true, true).take().text;
  for (char& c : name) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return name;
}

}  // namespace

const Transaction* Transactions::next(std::optional<std::chrono::milliseconds> wait) {
  for (std::size_t events = 0; !wait || events < events_in_a_turn; ++events) {
    const LogEvent* const event = stream_.next(wait);
    if (event == nullptr) break;
    if (add(*event)) {
      is_open_ = false;
      transaction_.end = stream_.offset();
      return &transaction_;
    }
    // The place has moved, which the caller may be waiting for.
    if (wait && !is_open_) wait = std::chrono::milliseconds(0);
  }
  return nullptr;
}

// A transaction that is still open was cut short by a crash, and so was rolled back.
void Transactions::open(const LogEvent& event) {
  GtidEvent first =
      event.is_gtid() ? GtidEvent::parse(event) : GtidEvent{.time_us = std::int64_t{event.time_s} * 1'000'000};
  transaction_.gtid = std::move(first.gtid);
  transaction_.time_us = first.time_us;
  transaction_.server = event.server;
  transaction_.thread = 0;
  transaction_.file = stream_.file();
  transaction_.start = event.offset;
  transaction_.ending = Transaction::End::commit;
  transaction_.xid.clear();
  is_open_ = true;
  has_begun_ = first.begins;
  ordinal_ = 0;
  spool_.clear();
  wanted_tables_.clear();
  savepoints_.clear();
  replaced_table_.clear();
  replaced_id_.reset();
}

bool Transactions::add(const LogEvent& event) {
  if (event.type == EventType::incident)
    throw MissingLog(
        fmt::format("the server has noted at {}:{} that its binlog lacks changes", stream_.file(), event.offset));
  if (!event.is_understood()) {
    throw Error(ErrorKind::failed,
                fmt::format("the binlog has an event of the unknown type {}", static_cast<int>(event.type)),
                "Upgrade detoast");
  }
  if (event.type == EventType::format_description) is_open_ = false;
  if (event.is_gtid() || (event.is_query() && !is_open_)) open(event);
  if (event.is_query()) return add_query(event);

  if (event.type == EventType::annotation) {
    // Most statements are told by their first letter.
    const bool is_other =
        !event.body.empty() && std::string_view("iIuUdD").find(event.body[0]) != std::string_view::npos;
    replaced_table_ = is_other ? "" : replaced_table({event.body, true, true});
    replaced_id_.reset();
  }
  const bool is_of_table = event.type == EventType::table_map || event.has_rows();
  if (is_of_table && !is_open_) {
    throw MissingLog(fmt::format("{}:{} is in the middle of a transaction", stream_.file(), event.offset));
  }
  if (is_of_table) {
    const TableMapHead head = TableMapHead::parse(event);
    ++ordinal_;
    if (event.type == EventType::table_map) {
      std::erase(wanted_tables_, head.id);
      if (wants_(head.database, head.table)) wanted_tables_.push_back(head.id);
      if (!replaced_table_.empty() && folded(head.table) == replaced_table_ && !replaced_id_) replaced_id_ = head.id;
    }
    if (std::ranges::count(wanted_tables_, head.id) > 0) spool_.add({event, ordinal_, replaced_id_ == head.id});
  }
  const bool is_one_phase = event.body.starts_with('\1');
  if (event.type == EventType::xa_prepare && !is_one_phase) transaction_.ending = Transaction::End::xa_prepare;
  return is_open_ && (event.type == EventType::xid || event.type == EventType::xa_prepare);
}

// The server writes these statements itself, so each has one spelling.
bool Transactions::add_query(const LogEvent& event) {
  const QueryEvent query = QueryEvent::parse(event);
  std::string_view text = query.text;
  transaction_.thread = query.thread;
  if (text == "BEGIN" || text.starts_with("XA START ")) {
    has_begun_ = true;
  } else if (text == "COMMIT" || text == "ROLLBACK") {
    if (text == "ROLLBACK") spool_.clear();
    return true;
  } else if (skip_prefix(text, "XA END ")) {
    transaction_.xid = text;
  } else if (const bool commits = skip_prefix(text, "XA COMMIT "); commits || skip_prefix(text, "XA ROLLBACK ")) {
    transaction_.xid = text;
    transaction_.ending = commits ? Transaction::End::xa_commit : Transaction::End::xa_rollback;
    return true;
  } else if (skip_prefix(text, "SAVEPOINT ")) {
    const std::string name = savepoint_name(text);
    std::erase_if(savepoints_, [&](const auto& point) { return point.first == name; });
    // Applications use a new name each time, and a release is not logged. The outer ones and the latest stay.
    constexpr std::size_t max_savepoints = 1000;
    if (savepoints_.size() == max_savepoints) savepoints_.erase(savepoints_.begin() + max_savepoints / 2);
    savepoints_.emplace_back(name, spool_.size_bytes());
  } else if (skip_prefix(text, "ROLLBACK TO ")) {
    const std::string name = savepoint_name(text);
    const auto point = std::ranges::find_if(savepoints_, [&](const auto& one) { return one.first == name; });
    if (point == savepoints_.end())
      throw MissingLog(
          fmt::format("the transaction {} rolls back to a savepoint that is not known", transaction_.name()));
    spool_.shrink_to(point->second);
  } else {
    spool_.add({event, ++ordinal_});
    return !has_begun_;
  }
  return false;
}

}  // namespace detoast::mysql
