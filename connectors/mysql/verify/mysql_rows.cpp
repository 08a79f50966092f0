#include "connectors/mysql/verify/mysql_rows.h"

#include <fmt/core.h>

#include "connectors/mysql/capture/claim.h"
#include "connectors/mysql/capture/place.h"
#include "connectors/mysql/catalog/definitions.h"
#include "connectors/mysql/catalog/table_scan.h"
#include "processor/stage/state/row_record.h"

namespace detoast::mysql {
namespace {

/// Runs `call` on the source. Its errors are no ServerError, which would be taken for the sink's.
template <class Call>
auto asking(const Call& call) {
  try {
    return call();
  } catch (const ServerError& error) {
    throw Error(error.kind(), std::string("the source: ") + error.what());
  }
}

class MysqlSourceTable final : public SourceTable {
 public:
  MysqlSourceTable(Connection& sql, const QualifiedName& name, TableDefinition definition)
      : sql_(sql),
        identity_(identify_table(name.schema, name.schema, name.name)),
        scan_(identity_, std::move(definition), RowImage::full),
        estimated_rows_(estimate_rows(sql, name)) {}

  const TableSchema& schema() const override { return scan_.schema; }
  std::uint64_t estimated_rows() const override { return estimated_rows_; }

  bool read_range(std::vector<std::string>& place, std::size_t max_rows, const Visitor& visit) override {
    std::size_t rows = 0;
    read(scan_.select_range(place, {}, max_rows), [&](std::span<const SqlValue> row, std::string_view version) {
      visit(row, version);
      if (++rows == max_rows) place = scan_.key_parts(values_);
    });
    return rows == max_rows;
  }

  void read_keys(const Keys& keys, const Visitor& visit) override { read(scan_.select_keys(keys), visit); }
  void read_all(const Visitor& visit) override { read(scan_.select("TRUE"), visit); }
  Keys find_absent(std::span<const PlainKey> keys) override {
    return asking([&] { return scan_.find_absent(sql_, keys); });
  }

 private:
  // MySQL shows no version of a row, so its values stand in for one.
  void read(const std::string& query, const Visitor& visit) {
    asking([&] { sql_.open_rows(query); });
    Arena arena;
    std::vector<SqlValue> fields;
    std::string hashes;
    for (Connection::Row row; !(row = asking([&] { return sql_.next_row(); })).empty(); arena.clear()) {
      scan_.take_row(row, arena, values_);
      fields.clear();
      hashes.clear();
      for (const RawValue& value : values_) {
        fields.push_back(value.presence == Presence::present ? SqlValue(value.text) : std::nullopt);
        put_u64(hashes, fields.back() ? ValueHash::of(value.text).low : 0);
      }
      visit(fields, std::to_string(ValueHash::of(hashes).low));
    }
  }

  Connection& sql_;
  const TableIdentity identity_;
  const TableScan scan_;
  std::uint64_t estimated_rows_;
  std::vector<RawValue> values_;
};

class MysqlRows final : public SourceRows {
 public:
  MysqlRows(const std::string& url, const StopFlag& stop)
      : address_(url), sql_(Server::connect_to(address_, stop)), server_(address_, sql_, stop) {}

  std::string default_schema() const override { return address_.database; }
  std::vector<QualifiedName> tables() override {
    return asking([&] { return list_tables(sql_); });
  }
  std::shared_ptr<SourceDefinitions> definitions() override { return open_definitions(address_, server_.stop()); }

  bool is_read_by(const SinkPipeline& pipeline) override {
    const std::optional<Place> place = Place::of(pipeline.progress);
    return place && place->server == server_.identity;
  }

  std::unique_ptr<SourceTable> open(const QualifiedName& table, const SinkPipeline* /*capture*/) override {
    return asking([&]() -> std::unique_ptr<SourceTable> {
      std::optional<TableDefinition> found = read_table(sql_, table);
      return found ? std::make_unique<MysqlSourceTable>(sql_, table, std::move(*found)) : nullptr;
    });
  }

  // A transaction is in the log before it is visible.
  Lsn mark() override {
    return Lsn{asking([&] { return server_.log_end(sql_).number(); })};
  }

  Delivery delivery(const SinkPipeline& capture, Lsn mark) override {
    const std::optional<Place> place = Place::of(capture.progress);
    if (place && place->at.number() >= number(mark)) return Delivery::complete;
    const std::string lock = quote_text(Claim::name_of(capture.name.substr(sink_pipeline_prefix.size())));
    return asking([&] { return sql_.query(fmt::format("SELECT IS_USED_LOCK({})", lock))[0][0]; }).empty()
               ? Delivery::stopped
               : Delivery::under_way;
  }

 private:
  const Address address_;
  Connection sql_;
  Server server_;
};

}  // namespace

std::unique_ptr<SourceRows> open_rows(const std::string& url, const StopFlag& stop) {
  return asking([&] { return std::make_unique<MysqlRows>(url, stop); });
}

}  // namespace detoast::mysql
