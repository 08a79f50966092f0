// The input is read as an outbox's payload, as Eventuate's headers, and as a broker's URL.

#include <nlohmann/json.hpp>

#include "connectors/kit/publish/broker_address.h"
#include "connectors/postgres/values/value_reader.h"
#include "formats/outbox/eventuate_encoder.h"
#include "tests/fuzz/fuzz.h"

namespace detoast {
namespace {

void read_as_headers(std::string_view input) {
  const TableIdentity identity = identify_table("shop", "eventuate", "message");
  TableSchema table{.identity = &identity, .values = &postgres::value_reader(), .may_have_bad_bytes = true};
  for (const char* name : {"id", "destination", "payload", "headers"})
    table.columns.push_back({.name = name, .type = {.kind = ColumnType::Kind::text}});
  Item item;
  table.describe(item.event);
  item.event.op = Op::create;
  for (const std::string_view text : {std::string_view("1"), std::string_view("orders"), input, input})
    table.add_cell(item.event.cells, Presence::present, text);
  EventuateEncoder encoder({});
  const std::string_view body = encoder.encode(item).front().value.value_or("");
  require(body.starts_with(R"({"payload":")") && body.ends_with("}}"));
}

}  // namespace

void fuzz(std::string_view input) {
  for (const bool keeps_all : {false, true}) {
    if (const std::optional<InferredValue> value = infer_value(input, "payload", {keeps_all, keeps_all}))
      require(nlohmann::json::accept(value->json));
  }
  if (input.starts_with("amqp")) require(BrokerAddress(input, {"RabbitMQ", "amqp", "/VHOST", 1, 2}).port > 0);
  read_as_headers(input);
}

}  // namespace detoast
