#include "connectors/postgres/sink/row_writer.h"

#include <algorithm>

namespace detoast::postgres {

std::size_t RowWriter::store(std::span<const std::optional<std::string_view>> values) {
  for (const auto& value : values) values_.push_back(value ? bytes_.copy(*value).data() : nullptr);
  return values_.size() - values.size();
}

void RowWriter::add(const RowWrite& write, std::span<const std::optional<std::string_view>> values) {
  writes_.push_back({write, store(values)});
}

void RowWriter::transmit(RowStatement& statement, std::size_t first_value) {
  parameters_.clear();
  for (const std::size_t value : statement.values) parameters_.push_back(values_[first_value + value]);
  if (groups_.add(statement, parameters_)) return;
  groups_.flush();
  pipeline_.send(statement, parameters_);
}

void RowWriter::transmit(const Queued& write) {
  transmit(fallback_rounds_ > 0 && write.fallback != nullptr ? *write.fallback : *write.statement, write.first_value);
}

void RowWriter::begin() {
  lock_.begin("SET CONSTRAINTS ALL DEFERRED; SAVEPOINT writes");
  is_in_transaction_ = true;
}

void RowWriter::send() {
  if (!has_unsent()) return;
  if (!is_in_transaction_) {
    begin();
  } else if (sent_ == settled_) {
    connection_.query("RELEASE writes; SAVEPOINT writes");
  }
  for (; has_unsent(); ++sent_) transmit(writes_[sent_]);
}

// Returns false if a statement found no row.
bool RowWriter::finish() {
  groups_.flush();
  const Pipeline::Outcome outcome = pipeline_.finish();
  if (!outcome.error) return outcome.culprit == nullptr;
  if (outcome.error->kind() == ErrorKind::transient) throw ServerError(*outcome.error);
  connection_.query("ROLLBACK");
  throw Refusal{*outcome.error, static_cast<const RowStatement*>(outcome.culprit)->target};
}

void RowWriter::await_sent() {
  if (finish()) {
    fallback_rounds_ = std::max(fallback_rounds_ - 1, 0);
  } else {
    constexpr int rounds_after_a_miss = 32;
    fallback_rounds_ = rounds_after_a_miss;
    connection_.query("ROLLBACK TO writes");
    for (std::size_t i = settled_; i < sent_; ++i) transmit(writes_[i]);
    if (!finish()) {
      throw Error(ErrorKind::failed, "the sink did not update a row that it has",
                  "Check its triggers and rules for one that skips the update");
    }
  }
}

void RowWriter::settle() {
  if (sent_ > settled_) await_sent();
  settled_ = sent_;
  if (has_unsent()) return;
  writes_.clear();
  values_.clear();
  bytes_.clear();
  settled_ = sent_ = 0;
}

void RowWriter::commit(const std::string& sql) {
  settle();
  if (is_in_transaction_) {
    connection_.query(sql + "COMMIT");
  } else {
    lock_.begin(sql + "COMMIT");
  }
  is_in_transaction_ = false;
}

bool RowWriter::finds(RowStatement& statement, std::span<const std::optional<std::string_view>> values) {
  settle();
  if (!is_in_transaction_) begin();
  transmit(statement, store(values));
  return finish();
}

}  // namespace detoast::postgres
