#pragma once

#include "connectors/kafka/tables/topic_source.h"
#include "connectors/kafka/tables/topic_tables.h"

namespace detoast::kafka {

/// Hands a TopicSource's records to a table sink, with the offset that each brings its partition to.
class TopicSink final : public Sink {
 public:
  /// `connector` may be null.
  TopicSink(TopicSource& source, TableSink& sink, TopicTables& tables, const DebeziumConfig* connector)
      : source_(source), sink_(sink), tables_(tables), connector_(connector) {}

  Progress recover() override;
  void write(const Item& item) override;
  void dead_letter(const Item& item, std::string_view reason) override;
  void drop(const Item& item) override { finish(item); }
  void tend() override {
    sink_.tend();
    source_.keep_in_touch();
  }
  void reopen() override { sink_.reopen(); }
  std::size_t held_bytes() const override { return sink_.held_bytes(); }
  bool commit(const Commit& commit) override;

 private:
  QualifiedName table_of(const Item& item, const PartitionNote& note) const;
  void finish(const Item& item);
  void save(TopicSource::Place& place);

  TopicSource& source_;
  TableSink& sink_;
  TopicTables& tables_;
  const DebeziumConfig* connector_;
  Item typed_;
  std::string note_;
};

}  // namespace detoast::kafka
