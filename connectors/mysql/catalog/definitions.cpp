#include "connectors/mysql/catalog/definitions.h"

#include <algorithm>

namespace detoast::mysql {
namespace {

class Definitions final : public SourceDefinitions {
 public:
  Definitions(Address address, const StopFlag& stop) : address_(std::move(address)), stop_(stop) {}

  bool has_table(std::uint32_t number) override {
    return on_source([&] {
      Connection sql = Server::connect_to(address_, stop_);
      return std::ranges::count(list_tables(sql), number, table_number) > 0;
    });
  }
  std::vector<UniqueIndex> unique_indexes(const TableIdentity& table) override {
    return definition_of(table).unique_indexes;
  }
  std::map<std::string, ColumnType, std::less<>> column_types(const TableIdentity& table) override {
    std::map<std::string, ColumnType, std::less<>> types;
    for (const ColumnDefinition& column : definition_of(table).columns) types[column.name] = column.schema(false).type;
    return types;
  }
  // The binlog has their values.
  std::vector<std::string> generated_columns(const TableIdentity& /*table*/) override { return {}; }

 private:
  TableDefinition definition_of(const TableIdentity& table) const {
    return on_source([&] {
      Connection sql = Server::connect_to(address_, stop_);
      return read_table(sql, {table.schema, table.name}).value_or(TableDefinition());
    });
  }

  Address address_;
  const StopFlag& stop_;
};

}  // namespace

std::shared_ptr<SourceDefinitions> open_definitions(const Address& address, const StopFlag& stop) {
  return std::make_shared<Definitions>(address, stop);
}

}  // namespace detoast::mysql
